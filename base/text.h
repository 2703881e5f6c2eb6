#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/lists.h"

namespace gpustack {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
/// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// Turns CRLF, which a checkout on Windows may have, into LF.
std::string with_unix_line_ends(std::string text);

/// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// "a", "a and b", "a, b and c".
std::string list_in_words(const std::vector<std::string>& items, std::string_view conjunction = "and");
/// At most `most` items. Where there are more, the last says how many are left out: "3 more".
std::vector<std::string> first_few(std::vector<std::string> items, std::size_t most);
/// The first `longest` bytes, and "..." if there are more.
std::string cut_short(std::string_view text, std::size_t longest);
/// "1 package", "2 packages".
std::string count_of(std::size_t count, std::string_view noun);
/// "454 MB".
std::string size_in_words(std::uint64_t bytes);

/// The choice that `word` most likely misspells, if any is close.
std::optional<std::string> nearest_spelling(std::string_view word, const std::vector<std::string>& choices);

/// "did you mean `torch`?" when a choice is close, else `otherwise`.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices,
                         std::string otherwise);
/// Replaces control codes other than newline and tab, so that foreign text cannot steer a terminal.
std::string printable(std::string_view text);

/// One of the three lines with which git marks a merge conflict.
bool is_merge_conflict_marker(std::string_view line);
/// Columns padded to a common width, one row a line.
std::string aligned_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace gpustack
