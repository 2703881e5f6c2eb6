#include "uv/stack.h"

#include "base/text.h"

namespace gpustack {

const Metadata* UvStack::metadata(std::string_view name) const {
  const auto found = std::ranges::lower_bound(solution.packages, name, {}, &LockedPackage::name);
  if (found == solution.packages.end() || found->name != name) return nullptr;
  return &solution.metadata.at(static_cast<std::size_t>(found - solution.packages.begin()));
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
    stacks.push_back({project.groups[at], requests[at], solutions.at(at), *locked});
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

std::vector<Requirement> with_additions(const UvStack& stack, const LockedPackage& package,
                                        std::vector<Requirement> requirements) {
  const MarkerEnvironment environment = marker_environment_of(stack.locked);
  for (const std::string& line : package.added) {
    const Requirement added = Requirement::parse(line);
    std::erase_if(requirements, [&](const Requirement& published) {
      return published.name == added.name && published.marker.evaluate(environment);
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

bool holds_on_a_target(const Marker& marker, const std::vector<UvStack>& stacks) {
  return std::ranges::any_of(
      stacks, [&](const UvStack& stack) { return marker.evaluate(marker_environment_of(stack.locked)); });
}

Marker marker_of_the_rest(const std::vector<UvStack>& stacks) {
  Marker rest;
  for (const UvStack& stack : stacks) rest = rest && stack.marker().negated();
  return rest;
}

}  // namespace gpustack
