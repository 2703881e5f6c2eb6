#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/settings/config_files.h"
#include "project/settings/configured_index.h"
#include "resolver/request.h"
#include "system/http/client.h"

namespace gpustack {

/// The settings that gpustack acts on: uv's variables, and then its files.
struct UvSettings {
  UvConfig files;
  /// In order of precedence, default and explicit ones included.
  std::vector<ConfiguredIndex> indexes;
  /// Those of the workspace's members, which their sources use whatever uv's settings are.
  std::vector<ConfiguredIndex> member_indexes;
  std::vector<ConfiguredIndex> find_links;
  bool no_index = false;
  /// Mirrors, by the name or URL of the index that each one serves.
  std::map<std::string, ConfiguredIndex> proxies;
  Request::IndexStrategy index_strategy = Request::IndexStrategy::first_index;

  Request::Prereleases prereleases = Request::Prereleases::if_necessary;
  std::map<std::string, Request::Prereleases> prerelease_package;
  Request::Resolution resolution = Request::Resolution::highest;
  bool wants_fewest_forks = false;
  DateLimits exclude_newer;
  Ban no_build;
  Ban no_binary;
  Ban no_sources;
  Ban no_build_isolation;
  bool upgrade = false;
  std::vector<Requirement> upgrade_packages;
  /// Without the indexes' addresses, which are added as they are reached.
  HttpSettings http;

  bool upgrades_any() const { return upgrade || !upgrade_packages.empty(); }
};

/// --offline and --refresh. They are merged into the settings here, and everything else asks HttpSettings.
struct NetworkFlags {
  bool offline = false;
  bool refresh = false;
};

UvSettings load_uv_settings(const fs::path& root, OwnTable own, NetworkFlags flags);
/// For a folder that need not be a project's.
UvSettings load_uv_settings(const fs::path& start, NetworkFlags flags);

}  // namespace gpustack
