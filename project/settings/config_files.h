#pragma once

// Finds uv's configuration files, and merges them into one table as uv does.

#include <optional>
#include <string>
#include <vector>

#include "base/fs.h"
#include "base/toml/value.h"

namespace gpustack {

/// The `[tool.uv]` of the folder where the search starts.
struct OwnTable {
  /// Without gpustack's entries. Null when the user has none.
  const TomlValue* users = nullptr;
  /// The file has one all the same, which ends uv's search.
  bool has_gpustacks = false;
};

struct UvConfig {
  /// Of the project's file, the user's and the system's. Lists are joined, and of other values the first
  /// counts. Paths are absolute.
  TomlValue settings;
  /// A file in a parent folder with settings that uv reads only while the project has no `[tool.uv]`.
  std::optional<fs::path> file_above;
  bool above_decides_lock = false;
  /// False beside a uv.toml, and under UV_CONFIG_FILE or UV_NO_CONFIG. The indexes of `[tool.uv]` then serve
  /// only the sources that name them.
  bool reads_pyproject = false;
  /// All that the files say, what is passed over too.
  std::string as_read;
  /// One for each key that uv_options.toml lacks.
  std::vector<std::string> warnings;
};

UvConfig read_uv_config(const fs::path& root, OwnTable own);

/// Adds a setting of a weaker file to `table`.
void merge_setting(TomlValue& table, TomlValue weaker);

/// As UvConfig::warnings.
std::vector<std::string> warn_of_unknown_keys(const TomlValue& table);

/// Those of the settings that hold outside the project too, as the text of a uv.toml.
std::string settings_outside_project(const TomlValue& settings);

/// In an index's table or URL, or a list of them.
void make_paths_absolute(TomlValue& value, const fs::path& base);
/// An index's URL, or its path from `base`, as an absolute URL.
std::string absolute_index_url(std::string_view location, const fs::path& base);

}  // namespace gpustack
