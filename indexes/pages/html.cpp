#include "indexes/pages/html.h"

#include <array>
#include <charconv>

#include "base/text.h"
#include "specs/ascii.h"

namespace gpustack {
namespace {

constexpr bool is_html_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r' || letter == '\f';
}

/// `name` is what stands between '&' and ';'. Links and specifiers are ASCII, so no other letter is known.
std::optional<char> referenced_letter(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, char>, 9> named = {{{"amp", '&'},
                                                                       {"lt", '<'},
                                                                       {"gt", '>'},
                                                                       {"quot", '"'},
                                                                       {"apos", '\''},
                                                                       {"plus", '+'},
                                                                       {"equals", '='},
                                                                       {"sol", '/'},
                                                                       {"num", '#'}}};
  for (const auto& [known, letter] : named) {
    if (equals_ignoring_case(name, known)) return letter;
  }
  if (!take_prefix(name, "#")) return std::nullopt;
  const int base = take_prefix(name, "x") ? 16 : 10;
  unsigned code = 0;
  const char* const end = name.data() + name.size();
  if (std::from_chars(name.data(), end, code, base).ptr != end || code == 0 || code > 127)
    return std::nullopt;
  return static_cast<char>(code);
}

std::string decode_references(std::string_view text) {
  constexpr std::size_t longest_reference = 12;
  std::string decoded;
  for (std::size_t at = text.find('&'); at != std::string_view::npos; at = text.find('&')) {
    const std::size_t length = text.substr(at, longest_reference).find(';');
    const auto letter =
        length == std::string_view::npos ? std::nullopt : referenced_letter(text.substr(at + 1, length - 1));
    decoded.append(text.substr(0, at)) += letter.value_or('&');
    text.remove_prefix(at + 1 + (letter ? length : 0));
  }
  return decoded.append(text);
}

/// False when `end` never comes.
bool skip_to(std::string_view& text, std::string_view end) {
  for (std::size_t at = text.find(end.front()); at != std::string_view::npos;
       at = text.find(end.front(), at + 1)) {
    if (!equals_ignoring_case(text.substr(at, end.size()), end)) continue;
    text.remove_prefix(at);
    return true;
  }
  return false;
}

std::optional<std::string_view> take_attribute_value(std::string_view& text) {
  take_while(text, is_html_space);
  if (!take_prefix(text, "=")) return "";
  take_while(text, is_html_space);
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    return take_while(text, [](char letter) { return !is_html_space(letter) && letter != '>'; });
  }
  const std::size_t end = text.find(text.front(), 1);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view value = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  return value;
}

}  // namespace

std::optional<std::string> HtmlTag::attribute(std::string_view wanted) const {
  for (const auto& [key, value] : attributes) {
    if (equals_ignoring_case(key, wanted)) return decode_references(value);
  }
  return std::nullopt;
}

/// `text` starts after the '<'. False when the document ends first.
bool HtmlScanner::read_tag(std::string_view& text) {
  constexpr std::size_t most_attributes = 64;
  tag_.attributes.clear();
  if (take_prefix(text, "!--")) {
    tag_.name = "!--";
    return skip_to(text, "-->") && take_prefix(text, "-->");
  }
  const auto in_name = [](char letter) {
    return !is_html_space(letter) && letter != '>' && letter != '/' && letter != '=';
  };
  tag_.name = take_prefix(text, "/") ? "/" : "";
  tag_.name += lower(take_while(text, in_name));
  while (true) {
    take_while(text, [](char letter) { return is_html_space(letter) || letter == '/'; });
    if (text.empty()) return false;
    if (take_prefix(text, ">")) break;
    const std::string_view key = take_while(text, in_name);
    const std::optional<std::string_view> value = take_attribute_value(text);
    if (!value) return false;
    if (tag_.attributes.size() < most_attributes) tag_.attributes.emplace_back(key, *value);
  }
  return (tag_.name != "script" && tag_.name != "style") || skip_to(text, "</" + tag_.name);
}

const HtmlTag* HtmlScanner::next() {
  for (std::size_t at = rest_.find('<'); at != std::string_view::npos; at = rest_.find('<', at + 1)) {
    std::string_view text = rest_.substr(at + 1);
    // As in "a < b", which is text.
    if (!text.empty() && !is_ascii_alphanumeric(text.front()) &&
        !contains(std::string_view("/!?"), text.front()))
      continue;
    if (!read_tag(text)) {
      rest_.remove_prefix(at);
      return nullptr;
    }
    tag_.text_before = rest_.substr(0, at);
    rest_ = text;
    return &tag_;
  }
  return nullptr;
}

}  // namespace gpustack
