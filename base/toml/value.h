#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpustack {

/// A parsed TOML value that remembers where it was written, so that every complaint has a file and a line.
/// The accessors throw an Error when the value is of another kind.
struct TomlValue {
  enum class Kind { table, array, string, integer, floating, boolean, date };

  Kind kind = Kind::table;
  /// The key it stands under. An array's items have the array's.
  std::string key;
  /// A string's content. Any other scalar as it was typed, so that `3.10` stays 3.10.
  std::string text;
  /// A table's values or an array's items, in the order written.
  std::vector<TomlValue> children;
  /// Written with braces or square brackets, rather than by headers or dotted keys.
  bool is_inline = false;

  std::shared_ptr<const std::string> file;
  int line = 0;
  /// Byte offsets into the text. A table that is not inline covers its header at most.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t key_begin = 0;

  /// Null when the key is absent, or when this is no table.
  const TomlValue* find(std::string_view name) const;
  /// Follows a path such as {"tool", "uv"}.
  const TomlValue* find_path(const std::vector<std::string_view>& path) const;
  const TomlValue& at(std::string_view name) const;

  const std::string& as_string() const;
  std::int64_t as_integer() const;
  bool as_boolean() const;
  const std::vector<TomlValue>& as_table() const;
  const std::vector<TomlValue>& as_array() const;
  /// A list of strings, or one string standing for a list of one.
  std::vector<std::string> as_strings() const;

  // Shorthands for optional keys.
  std::string string_or(std::string_view name, std::string_view fallback = {}) const;
  bool boolean_or(std::string_view name, bool fallback) const;
  std::vector<std::string> strings_at(std::string_view name) const;
  /// The children of the array or table under `name`; none when it is absent.
  const std::vector<TomlValue>& children_at(std::string_view name) const;

  /// Throws for any other key, with the nearest spelling.
  void allow_keys(const std::vector<std::string>& known) const;

  /// An Error that starts with "file:line: ".
  Error error(std::string_view message, std::vector<std::string> hints = {}) const;
};

/// Calls `read`, and puts the value's file and line in front of any Error.
template <class Read>
auto located(const TomlValue& value, Read read) {
  try {
    return read();
  } catch (const Error& fault) {
    throw value.error(fault.what(), fault.hints());
  }
}

/// Reads TOML 1.1 in UTF-8. A BOM is skipped, and counts in the offsets. `file` names it in errors.
TomlValue parse_toml(std::string_view text, std::string_view file);

}  // namespace gpustack
