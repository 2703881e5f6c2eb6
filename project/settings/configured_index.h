#pragma once

#include <string>

#include "base/fs.h"
#include "base/toml/value.h"
#include "resolver/catalog.h"
#include "system/http/login.h"

namespace gpustack {

/// An index as uv's settings describe it.
struct ConfiguredIndex {
  Index index;
  /// With the login in the variables of its name.
  NamedAddress address;
  bool is_default = false;
  bool is_explicit = false;
  /// It then wins over the project's index of the same name, for sources too.
  bool is_from_variable = false;
};

enum class IndexFormat { simple, flat };

/// `location` is a URL, or a path from `base`.
ConfiguredIndex configure_index(const std::string& name, std::string_view location, const fs::path& base,
                                IndexFormat format = IndexFormat::simple);
/// One `[[index]]` or `[[proxy-index]]` table.
ConfiguredIndex read_configured_index(const TomlValue& table, const fs::path& base);

}  // namespace gpustack
