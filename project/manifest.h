#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/toml/editor.h"
#include "platforms/frameworks.h"
#include "platforms/target.h"
#include "resolver/request.h"

namespace gpustack {

struct ManifestTarget {
  /// Its Python is version 0 where the manifest names none.
  Target target;
  /// With short names expanded.
  std::vector<Requirement> frameworks;
  /// The path of its base's inventory, or empty.
  std::string base_file;
};

/// The content of gpu-stack.toml.
struct Manifest {
  std::vector<ManifestTarget> targets;
  PackageList allow_cpu;
  PackageList assume_fit;
  BaseChoices base_choices;
  std::vector<Requirement> overrides;
  std::optional<std::int64_t> exclude_newer;
  /// As it was typed: a duration gives another moment each day.
  std::string exclude_newer_text;

  // The URLs here may hold credentials.
  /// Empty for uv's default index.
  std::string pypi_url;
  /// The built-in indexes that have a mirror, or with an empty address, that are turned off.
  std::map<std::string, std::string> vendor_roots;
  /// The built-in indexes of rebuilds that are turned on at their own address.
  std::set<std::string> trusted_rebuilds;
  /// Those that it describes itself.
  std::vector<VendorIndex> vendors;

  const ManifestTarget* find_target(std::string_view name) const;
  /// The same, but an Error with the nearest spelling where there is none.
  const ManifestTarget& require_target(std::string_view name) const;
  std::vector<std::string> target_names() const;
  /// None for a name that is no target's.
  std::vector<Requirement> frameworks_of(std::string_view name) const;
  /// The names of all targets' frameworks.
  std::set<std::string> framework_names() const;
  /// Empty for a target with no base, and for a name that is no target's.
  std::string base_digest_of(std::string_view name) const;
};

constexpr std::string_view manifest_file_name = "gpu-stack.toml";

/// The keys of a `[targets.NAME]` table.
std::vector<std::string> manifest_target_keys();

/// Where a target's own key goes: in its table, or at the top of a manifest that has no `[targets]`.
TomlPath path_of_target_key(const TomlValue& document, const std::string& target, const std::string& key);

/// Gives the inventory that a `base` key names.
using InventoryReader = std::function<Inventory(const std::string& file)>;

/// Without a reader, targets get neither their bases nor the defaults that come from those.
Manifest parse_manifest(std::string_view text, std::string_view file, const InventoryReader& reader = {});

}  // namespace gpustack
