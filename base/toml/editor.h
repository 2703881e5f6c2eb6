#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/toml/value.h"

namespace gpustack {

using TomlPath = std::vector<std::string>;

/// The value at a key, or one item of the array there.
struct TomlEntry {
  enum class Kind {
    value,
    item,
    /// An item that is written as a `[[table]]` unless the array is inline already.
    table
  };

  TomlPath path;
  /// As TOML.
  std::string literal;
  Kind kind = Kind::item;
};

const TomlValue* find_at(const TomlValue& root, const TomlPath& path);
/// The first value along the path that stands to the right of an `=`, or null.
const TomlValue* outermost_literal(const TomlValue& root, const TomlPath& path);

/// The value as a literal on one line.
std::string inline_toml(const TomlValue& value);
/// The same text for equal values, however they were written.
std::string canonical_toml(const TomlValue& value);
/// The same, but blind to the order of items, to empty lists and tables, and to brackets around a lone item.
std::string unordered_toml(const TomlValue& value);
/// On one line if that is short, else with one item a line.
std::string array_literal(const std::vector<std::string>& items);
TomlValue parse_literal(std::string_view literal);

/// Bytes that an edit took out, and the text just before them, by which their place is found again.
struct Excerpt {
  std::string after;
  std::string text;
};

Error unsafe_edit(std::string_view file, const TomlPath& path);

/// Edits a TOML text and changes no other byte. After each addition it parses the text again, and throws an
/// Error unless exactly the intended values have changed.
class TomlEditor {
 public:
  /// `header_comment` follows each `[header]` that an addition makes, and the first line of each `[[table]]`,
  /// where formatters keep it.
  TomlEditor(std::string text, std::string_view file, std::string_view header_comment = {});

  const std::string& text() const { return text_; }
  /// Every edit replaces the tree.
  const TomlValue& root() const { return root_; }

  /// The key must be absent.
  void add_value(const TomlPath& path, const std::string& literal);

  /// Makes the array if it is absent, even for no items.
  void add_items(const TomlPath& path, const std::vector<std::string>& literals,
                 TomlEntry::Kind kind = TomlEntry::Kind::item);

  /// Puts a literal in the place of one of root()'s.
  void replace(const TomlValue& old, const std::string& literal);

  /// Adds an entry that was taken out: byte for byte where its place can still be found, else as a new one.
  void put_back(const TomlEntry& entry, const std::vector<Excerpt>& excerpts);

 private:
  bool try_text(std::string text, const TomlEntry& added);
  void set_text(std::string text, const TomlEntry& added);
  std::string with_statement(const TomlPath& path, const std::string& literal) const;

  std::string text_;
  std::string file_;
  TomlValue root_;
  std::string header_comment_;
};

/// The value or item that equals the entry, or null.
const TomlValue* find_entry(const TomlValue& root, const TomlEntry& entry);

}  // namespace gpustack
