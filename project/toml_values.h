#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/toml/value.h"
#include "platforms/cuda.h"
#include "specs/requirement.h"

// Packaging values in the user's TOML files, read so that every complaint has a file and a line.

namespace gpustack {

/// A string, or a number or date as it was typed, without the spaces around it.
std::string scalar_text(const TomlValue& value);
/// The items of a list, or a single value standing for a list of one. None for null.
std::vector<const TomlValue*> items_of(const TomlValue* value);

Requirement read_requirement(const TomlValue& value);
std::vector<Requirement> read_requirements(const TomlValue* list);
/// Normalized.
std::string read_package_name(const TomlValue& value);
std::set<std::string> read_package_names(const TomlValue* list);
/// These allow everything for null.
Specifiers read_specifiers(const TomlValue* value);
Marker read_marker(const TomlValue* value);
Version read_version(const TomlValue& value);
MajorMinor read_major_minor(const TomlValue& value);

/// What `value` was parsed to, or an error at its line.
template <class Value>
Value expect_valid(const std::optional<Value>& parsed, const TomlValue& value) {
  if (!parsed) throw value.error(fmt::format("`{}` is not a valid `{}`", value.text, value.key));
  return *parsed;
}

}  // namespace gpustack
