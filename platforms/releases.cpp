#include "platforms/releases.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "platforms/cuda_labels.h"

namespace gpustack {
namespace {

DeclaredRelease read_declared_release(const TomlValue& row) {
  DeclaredRelease release{.insists_on_minor = row.boolean_or("insists-on-minor", false),
                          .has_broken_extras = row.boolean_or("broken-extras", false),
                          .compiler = MajorMinor::parse(row.string_or("compiler")),
                          .compiler_variable = row.string_or("compiler-variable")};
  for (const std::string& text : row.strings_at("requires")) {
    release.requirements.push_back(Requirement::parse(text));
  }
  if (const TomlValue* gpu = row.find("gpu")) {
    release.facts = WheelFacts{.evidence = Evidence::declared,
                               .is_gpu_build = gpu->as_boolean(),
                               .cuda = MajorMinor::parse(row.string_or("cuda")),
                               .general = read_gpu_code(row),
                               .needed_libraries = row.strings_at("needs")};
  }
  return release;
}

}  // namespace

ReleaseTable::ReleaseTable(std::string_view framework) {
  const std::string name = fmt::format("releases/{}.toml", framework);
  for (const EmbeddedFile& file : platforms_files()) {
    if (file.name != name) continue;
    const TomlValue table = parse_toml(file.content, name);
    for (const TomlValue& row : table.children_at("rows")) {
      row.allow_keys({"versions", "cpu", "variants", "gpu", "cuda", "sass", "ptx", "needs", "requires",
                      "insists-on-minor", "broken-extras", "compiler", "compiler-variable"});
      rows_.push_back({Specifiers::parse(row.string_or("versions")), row.string_or("cpu"),
                       row.strings_at("variants"), read_declared_release(row)});
    }
  }
}

DeclaredRelease ReleaseTable::find(const Version& version, std::string_view cpu,
                                   std::string_view variant) const {
  DeclaredRelease found;
  for (const Row& row : rows_) {
    if (!row.versions.contains(version) || (!row.cpu.empty() && row.cpu != cpu)) continue;
    if (!row.variants.empty() && !contains(row.variants, variant)) continue;
    if (!found.facts) found.facts = row.says.facts;
    if (!found.compiler) found.compiler = row.says.compiler;
    if (found.requirements.empty()) found.requirements = row.says.requirements;
    found.compiler_variable += row.says.compiler_variable;
    found.insists_on_minor |= row.says.insists_on_minor;
    found.has_broken_extras |= row.says.has_broken_extras;
  }
  if (found.facts && !found.facts->cuda) found.facts->cuda = variant_cuda(variant);
  return found;
}

}  // namespace gpustack
