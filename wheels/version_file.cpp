#include "base/text.h"
#include "specs/ascii.h"
#include "wheels/contents.h"

namespace gpustack {
namespace {

/// The text after `key =`, `key: type =` or `'key',` on this line.
std::string_view value_after(std::string_view line, const std::string& key) {
  if (line.starts_with(key) && line.size() > key.size() && !is_identifier_letter(line[key.size()])) {
    const std::size_t equals = line.find('=');
    return equals == std::string_view::npos ? std::string_view() : line.substr(equals + 1);
  }
  const std::string pair = "('" + key + "',";
  const std::size_t at = line.find(pair);
  return at == std::string_view::npos ? std::string_view() : line.substr(at + pair.size());
}

std::string_view first_literal(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t'\"");
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_first_of(" \r'\",)", start) - start);
}

}  // namespace

DeclaredBuild parse_version_file(std::string_view text, const std::vector<std::string>& keys) {
  DeclaredBuild build;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string& key : keys) {
      const std::string_view value = first_literal(value_after(line, key));
      if (value == "None" || value == "False") return {.is_cpu_build = true};
      if (!build.cuda) build.cuda = MajorMinor::parse(value);
    }
  }
  return build;
}

}  // namespace gpustack
