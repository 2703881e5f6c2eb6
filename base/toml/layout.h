#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/toml/value.h"

// Which bytes of a TOML text an edit touches. Each insertion here is undone exactly by the removal of what it
// inserted, whatever the text's comments, line ends and spacing.

namespace gpustack {

/// Puts `text` in the place of the bytes from `begin` to `end`.
struct Splice {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;
};

/// Inserts lines that end in "\n", with the text's own line ends.
Splice insertion_at(std::string_view text, std::size_t at, const std::string& addition);

std::size_t skip_over(std::string_view text, std::size_t at, std::string_view characters);
std::size_t start_of_line(std::string_view text, std::size_t at);
/// Where the line's "\n" or "\r\n" starts.
std::size_t end_of_line(std::string_view text, std::size_t at);
bool is_rest_of_line_blank(std::string_view text, std::size_t at, bool allows_comment);

/// The splices must be in order, and must not overlap.
std::string spliced(std::string_view text, const std::vector<Splice>& splices);

/// It stands to the right of an `=`, rather than being made by headers or dotted keys.
bool is_literal(const TomlValue& value);
/// A table with a `[header]` of its own.
bool has_header(std::string_view text, const TomlValue& table);
/// The literals that a table holds directly or through dotted keys, in the order written.
std::vector<const TomlValue*> statements_of(std::string_view text, const TomlValue& table);

/// Adds lines after the last statement of the root or of a table with a header.
Splice insert_statements(std::string_view text, const TomlValue& table, std::string_view lines);
/// Adds a header and its lines at the end of the text.
Splice insert_section(std::string_view text, std::string_view lines);
/// Adds items to an inline array, or `key = value` pairs to an inline table. They go first, where no comma of
/// the user's has to change.
Splice insert_members(std::string_view text, const TomlValue& container,
                      const std::vector<std::string>& members);

struct Removal {
  /// These go, with all that they hold.
  std::set<const TomlValue*> values;
  /// These tables lose only their header.
  std::set<const TomlValue*> headers;
};
std::vector<Splice> removal_splices(std::string_view text, const TomlValue& root, const Removal& removal);

}  // namespace gpustack
