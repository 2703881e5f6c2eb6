#include "base/text.h"
#include "recipes/build/plan.h"
#include "recipes/format/toolchain.h"

namespace gpustack {

std::vector<std::string> tool_requirements(const BuildRequest& request) {
  std::vector<std::string> lines;
  for (const Requirement& tool : request.recipe.tools) {
    if (!request.recipe.is_general ||
        find_by(request.built_against, &PinnedPackage::name, tool.name) == nullptr)
      lines.push_back(tool.to_string());
  }
  return lines;
}

std::vector<std::string> borrowed_requirements(const BuildRequest& request, const CudaToolkit& toolkit) {
  return transformed(toolkit.borrowed, [&](const std::string& name) {
    const std::string& wheel = known_toolchain().libraries.at(name).cuda12_wheel;
    const auto locked = request.locked.find(wheel);
    return locked == request.locked.end() ? wheel : wheel + "==" + locked->second.to_string();
  });
}

std::vector<std::string> nvidia_requirements(const BuildRequest& request, bool with_compiler) {
  const Toolchain& toolchain = known_toolchain();
  std::vector<std::string> lines;
  std::vector<std::string> extras = toolchain.compiler_extras;
  // Where the lock has a version, the build compiles against the very one that the wheel will load.
  for (const std::string& name : request.libraries()) {
    const ToolchainLibrary& library = toolchain.libraries.at(name);
    if (!library.stands_alone()) {
      if (!contains(extras, name)) extras.push_back(name);
      continue;
    }
    const Requirement wheel = Requirement::parse(fill_placeholders(library.wheel, request.placeholders()));
    const auto locked = request.locked.find(wheel.name);
    lines.push_back(locked == request.locked.end() ? wheel.to_string()
                                                   : wheel.name + "==" + locked->second.to_string());
  }
  if (with_compiler && request.recipe.needs_toolkit()) {
    const std::string minor = request.identity.cuda.to_string() + ".";
    const auto locked = request.locked.find(toolchain.toolkit_package);
    const std::string version = locked == request.locked.end() ? "" : locked->second.to_string();
    lines.push_back(fmt::format("{}[{}]=={}", toolchain.toolkit_package, join(extras, ","),
                                version.starts_with(minor) ? version : minor + "*"));
  }
  return lines;
}

}  // namespace gpustack
