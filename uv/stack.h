#pragma once

#include <string>
#include <vector>

#include "project/project.h"

namespace gpustack {

/// One solved group of targets, which uv knows as one environment.
struct UvStack {
  const TargetGroup& group;
  const Request& request;
  const Solution& solution;
  /// The first of its targets. They all have the same packages.
  const LockedTarget& locked;

  const Marker& marker() const { return locked.stack_marker; }
  const Metadata* metadata(std::string_view name) const;
  /// Those of the group's frameworks that its targets get.
  std::vector<const Requirement*> frameworks() const;
};

/// One for each of the project's groups, as `requests` and `solutions` have.
std::vector<UvStack> uv_stacks(const Project& project, const Lock& lock, const std::vector<Request>& requests,
                               const std::vector<Solution>& solutions);

/// The variables of a machine that uv takes for this target. Where its marker asks about the kernel, they
/// name a kernel that passes.
MarkerEnvironment marker_environment_of(const LockedTarget& locked);

/// A package's requirements with gpustack's additions, each of which replaces any on the same name.
std::vector<Requirement> with_additions(const UvStack& stack, const LockedPackage& package,
                                        std::vector<Requirement> requirements);

/// Whether `[project] dependencies` brings this framework to such a machine already.
bool is_a_dependency(const Project& project, const Requirement& framework,
                     const MarkerEnvironment& environment);

bool holds_on_a_target(const Marker& marker, const std::vector<UvStack>& stacks);
/// True on none of the stacks.
Marker marker_of_the_rest(const std::vector<UvStack>& stacks);

}  // namespace gpustack
