#include "workflows/init/gpu_packages.h"

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "recipes/format/recipe_files.h"
#include "recipes/offers.h"

namespace gpustack {
namespace {

std::string place_of_section(const Workspace& workspace, const LocalProject& member, const Section& section) {
  const std::string list = section.kind == Section::Kind::dependencies
                               ? "dependencies"
                               : fmt::format("{} `{}`", word_for(section.kind), section.name);
  return &member == &workspace.root() ? list : fmt::format("{} of {}", list, member.name);
}

bool is_known_for_gpu(const Requirement& requirement) {
  const std::string& name = requirement.name;
  return find_framework(name) != nullptr || gpu_twin(name, default_cuda().major) ||
         (mentions_gpu(name) && !is_cuda_library_package(name)) ||
         std::ranges::any_of(requirement.extras, mentions_gpu);
}

}  // namespace

std::vector<FoundGpuPackage> find_gpu_packages(const Workspace& workspace) {
  const fs::path& root = workspace.root().folder;
  const std::vector<std::string> with_recipes = recipe_packages(root);
  std::map<std::string, FoundGpuPackage> found;
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) {
      for (const Requirement& requirement : section.requirements) {
        const bool has_recipe = contains(with_recipes, requirement.name);
        if (workspace.find_member(requirement.name) != nullptr ||
            !(has_recipe || is_known_for_gpu(requirement)))
          continue;
        FoundGpuPackage& package = found[requirement.name];
        package.name = requirement.name;
        package.needs_listing = has_recipe && load_recipe(root, requirement.name).is_optional;
        const std::string place = place_of_section(workspace, member, section);
        append_once(package.places, place);
      }
    }
  }
  return transformed(found, [](const auto& entry) { return entry.second; });
}

void tell_of_gpu_packages(const std::vector<FoundGpuPackage>& found, const Manifest& manifest,
                          Reporter& reporter) {
  if (found.empty()) return;
  const auto rows = transformed(found, [](const FoundGpuPackage& package) {
    return std::vector<std::string>{"  " + package.name, join(package.places, ", ")};
  });
  reporter.step("The project has these GPU packages, and `lock` takes them from pyproject.toml:\n  " +
                std::string(trim(aligned_table(rows))));
  for (const FoundGpuPackage& package : found) {
    if (!package.needs_listing || manifest.framework_names().contains(package.name)) continue;
    reporter.note(
        fmt::format("{} is also used without a GPU, so it is locked in its CPU form", package.name),
        {fmt::format("to have its GPU form built, list it under `frameworks` in {}", manifest_file_name)});
  }
}

}  // namespace gpustack
