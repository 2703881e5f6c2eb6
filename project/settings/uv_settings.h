#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/toml/value.h"
#include "resolver/request.h"
#include "system/http/client.h"

namespace gpustack {

/// An index as uv's settings describe it.
struct ConfiguredIndex {
  Index index;
  /// Its URL with the credentials from the setting or from UV_INDEX_<NAME>_*. Empty when there are none.
  std::string authenticated_url;
  bool is_default = false;
  bool is_explicit = false;
};

/// `location` is a URL, or a path from `base`.
ConfiguredIndex configure_index(const std::string& name, std::string_view location, const fs::path& base);
/// One `[[index]]` table.
ConfiguredIndex read_configured_index(const TomlValue& table, const fs::path& base);

/// The settings that bear on a resolution, merged as uv merges them: variables, then the project's file, the
/// user's and the system's.
struct UvSettings {
  /// In order of precedence, default and explicit ones included.
  std::vector<ConfiguredIndex> indexes;
  std::vector<ConfiguredIndex> find_links;
  /// Mirrors, by the name or URL of the index that each one serves.
  std::map<std::string, ConfiguredIndex> proxies;

  std::optional<bool> merges_indexes;
  std::optional<Request::Prereleases> prereleases;
  std::map<std::string, Request::Prereleases> prerelease_package;
  std::optional<Request::Resolution> resolution;
  Ban no_build;
  Ban no_binary;
  /// The inner value is empty where `false` turns it off.
  std::optional<std::optional<std::int64_t>> exclude_newer;
  std::map<std::string, std::optional<std::int64_t>> exclude_newer_package;
  /// Without credentials, which are with the indexes.
  HttpSettings http;
};

/// --offline and --refresh. They are merged into the settings here, and everything else asks HttpSettings.
struct NetworkFlags {
  bool offline = false;
  bool refresh = false;
};

/// For the project in `root`, whose `[tool.uv]` table is `tool_uv` (null when it has none).
UvSettings load_uv_settings(const fs::path& root, const TomlValue* tool_uv, NetworkFlags flags);
/// For a folder that need not be a project's: the nearest uv.toml or `[tool.uv]` counts.
UvSettings load_uv_settings(const fs::path& start, NetworkFlags flags);

}  // namespace gpustack
