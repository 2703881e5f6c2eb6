#include "project/pyproject/narrowing.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"

namespace gpustack {
namespace {

/// npos for a requirement that has none.
std::size_t start_of_marker(std::string_view text, MarkerHost host) {
  if (host == MarkerHost::marker) return 0;
  // In a URL, a semicolon starts the marker only beside a space.
  const std::size_t semicolon = text.rfind(';');
  const bool is_in_url = contains(text, '@') && text.find(" ;") == std::string_view::npos &&
                         text.find("; ") == std::string_view::npos;
  if (semicolon == std::string_view::npos || is_in_url) return std::string_view::npos;
  return std::min(text.find_first_not_of(' ', semicolon + 1), text.size());
}

/// Where the parenthesis at `opening` is closed, plus one.
std::size_t end_of_group(std::string_view text, std::size_t opening) {
  int depth = 0;
  for (std::size_t at = opening; at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (text[at] == ')' && --depth == 0) return at + 1;
  }
  return text.size();
}

bool has_outer_or(std::string marker) {
  for (std::size_t at = 0; (at = marker.find('(')) != std::string::npos;)
    marker.erase(at, end_of_group(marker, at) - at);
  return marker.find("or ") != std::string::npos;
}

bool is_our_clause(std::string_view text) {
  const std::string plain = squeezed(text);
  return plain.starts_with("sys_platform!=linuxorplatform_machine!=") &&
         plain.find("orpython_version!=") != std::string::npos;
}

std::string widened_marker(std::string marker) {
  for (std::size_t at = 0; (at = marker.find('(', at)) != std::string::npos;) {
    std::size_t end = end_of_group(marker, at);
    if (marker.compare(at, 2, "( ") == 0 || !is_our_clause(marker.substr(at, end - at))) {
      at = end;
      continue;
    }
    if (marker.substr(0, at).ends_with(" and ")) {
      at -= 5;
    } else if (marker.compare(end, 5, " and ") == 0) {
      end += 5;
    }
    marker.erase(at, end - at);
  }
  const bool is_wrapped = marker.starts_with("( ") && marker.ends_with(" )") && marker.size() > 3 &&
                          end_of_group(marker, 0) == marker.size();
  return is_wrapped ? marker.substr(2, marker.size() - 4) : marker;
}

}  // namespace

std::string narrowed_text(std::string text, MarkerHost host, const std::vector<Marker>& stacks, char quote) {
  std::string clause =
      join(transformed(stacks, [](const Marker& stack) { return "(" + stack.negated().to_string() + ")"; }),
           " and ");
  std::ranges::replace(clause, '\'', quote);
  const std::size_t start = start_of_marker(text, host);
  if (start == std::string::npos) return text + " ; " + clause;
  if (start == text.size()) return text + clause;
  // The spaces tell these parentheses from the user's own.
  if (has_outer_or(text.substr(start))) text.insert(start, "( ").append(" )");
  return text + " and " + clause;
}

std::string widened_text(std::string text, MarkerHost host) {
  const std::size_t start = start_of_marker(text, host);
  if (start == std::string::npos) return text;
  const std::string marker = widened_marker(text.substr(start));
  text.resize(start);
  if (!marker.empty() || host == MarkerHost::marker) return text + marker;
  const std::size_t semicolon = text.rfind(';');
  return text.substr(0, semicolon > 0 && text[semicolon - 1] == ' ' ? semicolon - 1 : semicolon);
}

std::string squeezed(std::string_view text) {
  std::string plain(text);
  std::erase_if(plain, [](char letter) { return contains(std::string_view(" \t\r\n'\"\\()"), letter); });
  return plain;
}

}  // namespace gpustack
