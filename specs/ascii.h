#pragma once

#include <algorithm>
#include <string_view>

namespace gpustack {

// Unlike <cctype>, these are inline and ignore the locale.
constexpr bool is_ascii_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr char ascii_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}
constexpr bool is_ascii_alphanumeric(char letter) {
  return is_ascii_digit(letter) || (ascii_lower(letter) >= 'a' && ascii_lower(letter) <= 'z');
}
constexpr bool is_identifier_letter(char letter) { return is_ascii_alphanumeric(letter) || letter == '_'; }
/// What may stand between the words of a name or the parts of a version.
constexpr bool is_name_separator(char letter) { return letter == '-' || letter == '_' || letter == '.'; }
constexpr bool is_name_letter(char letter) {
  return is_ascii_alphanumeric(letter) || is_name_separator(letter);
}

constexpr bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         std::equal(left.begin(), left.end(), right.begin(),
                    [](char one, char other) { return ascii_lower(one) == ascii_lower(other); });
}

/// Removes `prefix` from the front of `text` if it is there, in any letter case.
constexpr bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!equals_ignoring_case(text.substr(0, prefix.size()), prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes and returns the letters at the front of `text` that pass the test.
template <class Test>
constexpr std::string_view take_while(std::string_view& text, Test test) {
  std::size_t length = 0;
  while (length < text.size() && test(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

constexpr void skip_blanks(std::string_view& text) {
  take_while(text, [](char letter) { return letter == ' ' || letter == '\t'; });
}

}  // namespace gpustack
