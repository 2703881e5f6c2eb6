#include "recipes/format/placeholders.h"

#include "base/error.h"

namespace gpustack {
namespace {

/// The length of the `{name}` that `text` starts with, or zero.
std::size_t placeholder_length(std::string_view text) {
  if (text.size() < 3 || text[0] != '{' || text[1] < 'a' || text[1] > 'z') return 0;
  const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", 1);
  return end != std::string_view::npos && text[end] == '}' ? end + 1 : 0;
}

template <class Lookup>
std::string rewrite_placeholders(std::string_view text, Lookup value_of) {
  std::string result;
  while (!text.empty()) {
    const std::size_t inner = placeholder_length(text.substr(1));
    std::size_t taken = placeholder_length(text);
    if (taken > 0) {
      result += value_of(std::string(text.substr(1, taken - 2)));
    } else if (inner > 0 && text[0] == '{' && text.substr(inner + 1).starts_with('}')) {
      result += text.substr(1, inner);
      taken = inner + 2;
    } else {
      result += text[0];
      taken = 1;
    }
    text.remove_prefix(taken);
  }
  return result;
}

}  // namespace

std::vector<std::string> placeholders_in(std::string_view text) {
  std::vector<std::string> names;
  rewrite_placeholders(text, [&](const std::string& name) { return names.emplace_back(name); });
  return names;
}

std::string fill_placeholders(std::string_view text, const Placeholders& values) {
  return rewrite_placeholders(text, [&](const std::string& name) {
    const auto found = values.find(name);
    if (found == values.end()) throw Error(fmt::format("`{{{}}}` in `{}` has no value", name, text));
    return found->second;
  });
}

}  // namespace gpustack
