#include "platforms/package_rules.h"

#include <fnmatch.h>

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "platforms/cuda_libraries.h"
#include "specs/specifier.h"

namespace gpustack {
namespace {

const TomlValue& rules_table() {
  static const TomlValue table =
      parse_toml(embedded_content(platforms_files(), "package_rules.toml"), "package_rules.toml");
  return table;
}

PathPatterns patterns_at(const TomlValue& table, std::string_view key) { return {table.strings_at(key)}; }

}  // namespace

std::optional<std::size_t> PathPatterns::position(const std::string& path) const {
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if (::fnmatch(patterns[i].c_str(), path.c_str(), 0) == 0) return i;
  }
  return std::nullopt;
}

std::optional<std::size_t> PackageRules::main_rank(const std::string& path) const {
  if (const auto position = main.position(path)) return position;
  // A `_C` deeper down belongs to a subpackage, which may well be optional.
  if (path.find('/') == path.rfind('/') && usual_main.matches(path)) return main.patterns.size();
  return std::nullopt;
}

PackageRules package_rules(const std::string& package, const std::optional<Version>& version) {
  const TomlValue& table = rules_table();
  PackageRules rules{.usual_main = patterns_at(table, "main"),
                     .vendored = patterns_at(table, "vendored"),
                     .assemblers = patterns_at(table, "assemblers"),
                     .torch_itself = patterns_at(table, "torch-itself"),
                     .opened_on_demand = patterns_at(table, "opened-on-demand"),
                     .packaging = patterns_at(table, "packaging"),
                     .cuda_sources = patterns_at(table, "cuda-sources"),
                     .not_built = patterns_at(table, "not-built"),
                     .unowned = table.strings_at("unowned"),
                     .is_cuda_library_package = is_cuda_library_package(package)};
  if (const auto library = cuda_library_package(package, version.value_or(Version())))
    rules.cuda_major = library->cuda_major;
  for (const TomlValue& row : table.children_at("package")) {
    if (!patterns_at(row, "names").matches(package)) continue;
    if (version && !Specifiers::parse(row.string_or("versions")).contains(*version)) continue;
    rules.main = patterns_at(row, "main");
    rules.optional = patterns_at(row, "optional");
    rules.version_file = row.string_or("version-file");
    rules.version_keys = row.strings_at("version-keys");
    for (const TomlValue& list : row.children_at("opens")) {
      rules.opens[static_cast<int>(parse_number(list.key.substr(4)).value_or(0))] = list.as_strings();
    }
    break;
  }
  return rules;
}

const std::vector<std::string>& torch_symbol_prefixes() {
  static const std::vector<std::string> prefixes = rules_table().strings_at("torch-symbols");
  return prefixes;
}

bool is_library_of_the_site(const std::string& file_name) {
  static const PathPatterns patterns = patterns_at(rules_table(), "of-the-site");
  return patterns.matches(file_name);
}

bool is_torch_library(const std::string& file_name) {
  static const PathPatterns patterns = patterns_at(rules_table(), "torch-libraries");
  return patterns.matches(file_name);
}

}  // namespace gpustack
