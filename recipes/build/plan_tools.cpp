#include "base/text.h"
#include "recipes/build/plan.h"
#include "recipes/format/toolchain.h"

namespace gpustack {
namespace {

std::string at_locked_version(const BuildRequest& request, const Requirement& wheel) {
  const auto locked = request.locked.find(wheel.name);
  if (locked == request.locked.end()) return wheel.to_string();
  const Inventory* base = request.targets.front().base.get();
  const BasePackage* kept = base != nullptr ? base->find(wheel.name) : nullptr;
  if (kept == nullptr || kept->role != BasePackage::Role::system)
    return wheel.name + "==" + locked->second.to_string();
  // No wheel need have the version of a system's library.
  const MajorMinor series = series_of(locked->second);
  return fmt::format("{}>={},<{}.{}", wheel.name, series.major, series.major, series.minor + 1);
}

}  // namespace

std::vector<std::string> tool_requirements(const BuildRequest& request) {
  std::vector<std::string> lines;
  for (const Requirement& tool : request.recipe.tools) {
    if (contains(request.kept, tool.name)) continue;
    if (!request.recipe.is_general ||
        find_by(request.built_against, &PinnedPackage::name, tool.name) == nullptr)
      lines.push_back(tool.to_string());
  }
  return lines;
}

std::vector<std::string> borrowed_requirements(const BuildRequest& request, const CudaToolkit& toolkit) {
  return transformed(toolkit.borrowed, [&](const std::string& name) {
    return at_locked_version(request, Requirement::parse(known_toolchain().libraries.at(name).cuda12_wheel));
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
      append_once(extras, name);
      continue;
    }
    const Requirement wheel = Requirement::parse(fill_placeholders(library.wheel, request.placeholders()));
    lines.push_back(at_locked_version(request, wheel));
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
