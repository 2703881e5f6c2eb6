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
                      .cleared_variables = root.strings_at("cleared-variables")};
  for (const TomlValue& row : root.children_at("libraries")) {
    ToolchainLibrary& library = toolchain.libraries[row.key];
    library = {row.at("header").as_string(), {}, row.string_or("wheel"), row.string_or("folder")};
    for (const TomlValue& major : row.children_at("loads")) {
      library.sonames[static_cast<int>(parse_number(major.key).value_or(0))] = major.as_strings();
    }
  }
  for (const TomlValue& row : root.children_at("prerequisites")) {
    toolchain.prerequisites[row.key] = parse_prerequisite(row);
  }
  for (const TomlValue& row : root.children_at("cures")) toolchain.cures.push_back(parse_cure(row));
  return toolchain;
}

}  // namespace

const Toolchain& known_toolchain() {
  static const Toolchain toolchain = parse_toolchain();
  return toolchain;
}

}  // namespace gpustack
