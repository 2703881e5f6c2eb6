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
/// The value as a literal on one line.
std::string inline_toml(const TomlValue& value);
/// The same text for equal values, however they were written.
std::string canonical_toml(const TomlValue& value);
/// On one line if that is short, else with one item a line.
std::string array_literal(const std::vector<std::string>& items);
TomlValue parse_literal(std::string_view literal);

/// Bytes that an edit took out, and the text just before them, by which their place is found again.
struct Excerpt {
  std::string after;
  std::string text;
};

/// Edits a TOML text and changes no other byte. After each edit it parses the text again, and throws an Error
/// unless exactly the intended values have changed.
class TomlEditor {
 public:
  TomlEditor(std::string text, std::string_view file);

  const std::string& text() const { return text_; }
  /// Every edit replaces the tree.
  const TomlValue& root() const { return root_; }
  /// The arrays and headers that were made to hold additions.
  const std::vector<TomlPath>& created() const { return created_; }

  /// The key must be absent.
  void add_value(const TomlPath& path, const std::string& literal);
  /// The table must be absent. `fields` are keys and literals.
  void add_table(const TomlPath& path, const std::vector<std::pair<std::string, std::string>>& fields);
  /// Makes the array if it is absent, even for no items.
  void add_items(const TomlPath& path, const std::vector<std::string>& literals,
                 TomlEntry::Kind kind = TomlEntry::Kind::item);

  /// Takes out an entry, which must be present, with the comment on its line.
  std::vector<Excerpt> cut(const TomlEntry& entry);
  /// Undoes cut(): byte for byte where the place can still be found, else as a new entry.
  void put_back(const TomlEntry& entry, const std::vector<Excerpt>& excerpts);

 private:
  bool try_text(std::string text, const std::vector<TomlEntry>& added, const std::vector<TomlEntry>& removed);
  void set_text(std::string text, const std::vector<TomlEntry>& added, const std::vector<TomlEntry>& removed);
  std::string with_statement(const TomlPath& path, const std::string& literal);
  bool is_inside_literal(const TomlPath& path) const;

  std::string text_;
  std::string file_;
  TomlValue root_;
  /// What `root_` says, kept from the last edit.
  std::optional<std::vector<std::string>> contents_;
  std::vector<TomlPath> created_;
};

/// The value or item that equals the entry, or null.
const TomlValue* find_entry(const TomlValue& root, const TomlEntry& entry);

}  // namespace gpustack
