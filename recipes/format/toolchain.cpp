#include "recipes/format/toolchain.h"

#include "base/embedded.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"

namespace gpustack {
namespace {

Toolchain parse_toolchain() {
  const TomlValue root =
      parse_toml(embedded_content(recipes_files(), "format/toolchain.toml"), "toolchain.toml");
  const TomlValue& toolkit = root.at("toolkit");
  Toolchain toolchain{.toolkit_package = toolkit_requirement().name,
                      .compiler_extras = toolkit_requirement().extras,
                      .toolkit_folder = toolkit.at("folder").as_string(),
                      .torch_libraries = root.at("torch").strings_at("libraries"),
                      .not_in_torch = root.at("torch").strings_at("lacks"),
                      .cleared_variables = root.strings_at("cleared-variables"),
                      .runtime_libraries = root.strings_at("runtime-libraries"),
                      .target_variables = root.strings_at("target-variables")};
  for (const TomlValue& row : root.at("torch").children_at("gcc"))
    toolchain.gcc_by_torch.emplace_back(Specifiers::parse(row.key), Specifiers::parse(row.text));
  for (const TomlValue& row : root.children_at("libraries")) {
    ToolchainLibrary& library = toolchain.libraries[row.key];
    library = {row.at("header").as_string(), {}, row.string_or("wheel"), row.string_or("folder")};
    if (const TomlValue* part = row.find("cuda12")) {
      library.cuda12_wheel = fmt::format("nvidia-{}-cu12", part->text);
      library.cuda12_folder = "nvidia/" + replace_all(part->text, "-", "_");
    }
    for (const TomlValue& major : row.children_at("loads")) {
      library.sonames[static_cast<int>(parse_number(major.key).value_or(0))] = major.as_strings();
    }
  }
  for (const TomlValue& row : root.children_at("prerequisites")) {
    toolchain.prerequisites[row.key] = parse_prerequisite(row);
  }
  for (const TomlValue& row : root.children_at("package-managers"))
    toolchain.package_managers[row.key] = row.text;
  for (const TomlValue& row : root.children_at("cures")) toolchain.cures.push_back(parse_cure(row));
  return toolchain;
}

}  // namespace

const Toolchain& known_toolchain() {
  static const Toolchain toolchain = parse_toolchain();
  return toolchain;
}

std::vector<std::string> sonames_of(const std::vector<std::string>& libraries, int cuda_major) {
  std::vector<std::string> sonames;
  for (const std::string& name : libraries) {
    const auto& by_major = known_toolchain().libraries.at(name).sonames;
    const auto found = by_major.find(cuda_major);
    if (found != by_major.end()) append(sonames, found->second);
  }
  sort_unique(sonames);
  return sonames;
}

bool takes_cuda_from_torch(const Recipe& recipe) {
  return recipe.is_general && recipe.links_torch && recipe.cuda.empty() &&
         std::ranges::none_of(known_toolchain().not_in_torch,
                              [&](const std::string& name) { return contains(recipe.libraries, name); });
}

}  // namespace gpustack
