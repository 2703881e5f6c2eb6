#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fs.h"
#include "platforms/target.h"
#include "project/selections.h"
#include "resolver/solution.h"

namespace gpustack {

struct LockedTarget {
  Target target;
  /// What uv knows it by: its OS, CPU and Python, and what tells it from other targets. Targets that were
  /// solved jointly have the same one.
  Marker stack_marker;
  /// Sorted by name.
  std::vector<LockedPackage> packages;
  TargetSections sections;
  /// The digest of its base's inventory, or empty.
  std::string base;

  const LockedPackage* find(std::string_view name) const;
  /// The package of this name, or the one that stands in for it.
  const LockedPackage* provider(std::string_view name) const;
};

constexpr int lock_format_version = 2;

/// The content of gpu-stack.lock.
struct Lock {
  int version = lock_format_version;
  /// A digest of all that the user asked for. The lock is stale when it differs.
  std::string inputs;
  /// A digest of what gpustack wrote for uv. It is kept here so that pyproject.toml changes only with an
  /// entry.
  std::string entries;
  std::vector<LockedTarget> targets;

  /// The targets that share one stack.
  std::vector<const LockedTarget*> targets_of_stack(const Marker& stack_marker) const;
};

/// Null when there is no lock, or no such target in it.
const LockedTarget* find_locked_target(const std::optional<Lock>& lock, std::string_view name);

constexpr std::string_view lock_file_name = "gpu-stack.lock";

// In the text, file: URLs in and beside the project are relative to its `root`.
std::string format_lock(const Lock& lock, const fs::path& root = {});
Lock parse_lock(std::string_view text, std::string_view file, const fs::path& root = {});
/// Nothing when the project has no lock.
std::optional<Lock> read_lock(const fs::path& root);

}  // namespace gpustack
