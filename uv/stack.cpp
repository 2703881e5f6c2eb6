#include "uv/stack.h"

#include "base/text.h"
#include "platforms/frameworks.h"
#include "project/target_groups.h"
#include "project/torch_sources.h"

namespace gpustack {

const Metadata* UvStack::metadata(std::string_view name) const {
  const auto found = std::ranges::lower_bound(solution.packages, name, {}, &LockedPackage::name);
  if (found == solution.packages.end() || found->name != name) return nullptr;
  return &solution.metadata.at(static_cast<std::size_t>(found - solution.packages.begin()));
}

bool UvStack::is_kept_from_cpu_sections(std::string_view name) const {
  const Framework* framework = find_framework(name);
  return !locked.sections.gpu.empty() && is_of_torch_family(name) && framework->per_cuda_minor;
}

std::vector<const Requirement*> UvStack::frameworks() const {
  const MarkerEnvironment environment = marker_environment_of(locked);
  std::vector<const Requirement*> in_force;
  for (const Requirement& framework : group.frameworks) {
    if (locked.provider(framework.name) != nullptr && framework.marker.evaluate(environment))
      in_force.push_back(&framework);
  }
  return in_force;
}

std::vector<UvStack> uv_stacks(const Project& project, const Lock& lock, const std::vector<Request>& requests,
                               const std::vector<Solution>& solutions) {
  std::vector<UvStack> stacks;
  for (std::size_t at = 0; at < project.groups.size(); ++at) {
    const auto locked = std::ranges::find_if(lock.targets, [&](const LockedTarget& entry) {
      return entry.target.name == requests.at(at).targets.front().name;
    });
    stacks.push_back({project, project.groups[at], requests[at], solutions.at(at), *locked});
  }
  return stacks;
}

MarkerEnvironment marker_environment_of(const LockedTarget& locked) {
  if (const auto platform = locked.target.platform.with_kernel_for(locked.stack_marker)) {
    return platform->marker_environment();
  }
  throw Error(fmt::format("no machine can be target `{}`: `{}` is never true", locked.target.name,
                          locked.stack_marker.to_string()),
              {"a target's `marker` should ask about platform_release or platform_version"});
}

std::optional<std::vector<Requirement>> overridden(const UvStack& stack, const Requirement& requirement) {
  const std::vector<Requirement>& overrides = stack.project.manifest.overrides;
  const bool is_overridden = find_by(overrides, &Requirement::name, requirement.name) != nullptr;
  // Where the user overrides it too, uv never sees the requirement.
  if ((!is_overridden && !stack.request.base_outweighs(requirement)) || !stack.may_meet(requirement.marker) ||
      find_by(users_overrides(stack.project.workspace), &Requirement::name, requirement.name) != nullptr)
    return std::nullopt;
  if (!is_overridden)
    return std::vector{
        Requirement{.name = requirement.name, .extras = requirement.extras, .marker = requirement.marker}};
  const LockedPackage* provider = stack.locked.provider(requirement.name);
  std::vector<Requirement> replacements;
  bool suits =
      provider == nullptr || (requirement.url.empty() && requirement.specifiers.contains(provider->version));
  for (Requirement wish : overrides) {
    if (wish.name != requirement.name || !wish.marker.evaluate(marker_environment_of(stack.locked))) continue;
    suits = suits && (provider == nullptr || wish.extras == requirement.extras);
    wish.marker = requirement.marker;
    replacements.push_back(std::move(wish));
  }
  return suits && !replacements.empty() ? std::nullopt : std::optional(replacements);
}

Index UvStack::vendors_index(const LockedPackage& package) const {
  Index index;
  for (const VendorIndex& vendor : request.vendors) {
    if (package.vendor.starts_with(vendor.index.name) && package.index.starts_with(vendor.index.url))
      index = vendor.index;
  }
  index.url = package.index;
  return index;
}

std::vector<Requirement> requirements_on_target(const UvStack& stack, const LockedPackage& package,
                                                const std::vector<Requirement>& published) {
  std::vector<Requirement> requirements;
  for (const Requirement& requirement : published)
    append(requirements, overridden(stack, requirement).value_or(std::vector{requirement}));
  const MarkerEnvironment environment = marker_environment_of(stack.locked);
  for (const std::string& line : package.added) {
    const Requirement added = Requirement::parse(line);
    std::erase_if(requirements, [&](const Requirement& old) {
      const bool is_for_other_cuda = without_cuda_major(old.name) == without_cuda_major(added.name) &&
                                     stack.locked.provider(old.name) == nullptr;
      // An addition of extras leaves the package what it asked for itself.
      return ((old.name == added.name && added.extras.empty()) || is_for_other_cuda) &&
             old.marker.evaluate(environment);
    });
    requirements.push_back(added);
  }
  return requirements;
}

bool is_a_dependency(const Project& project, const Requirement& framework,
                     const MarkerEnvironment& environment) {
  const std::vector<Requirement>& dependencies = project.workspace.root().sections.front().requirements;
  return std::ranges::any_of(dependencies, [&](const Requirement& dependency) {
    return dependency.name == framework.name && dependency.marker.evaluate(environment) &&
           std::ranges::all_of(framework.extras,
                               [&](const std::string& extra) { return contains(dependency.extras, extra); });
  });
}

}  // namespace gpustack
