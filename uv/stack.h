#pragma once

#include <string>
#include <vector>

#include "project/project.h"

namespace gpustack {

/// One solved group of targets, which uv knows by one marker.
struct UvStack {
  const Project& project;
  const TargetGroup& group;
  const Request& request;
  const Solution& solution;
  /// The first of its targets. They all have the same packages.
  const LockedTarget& locked;

  const Marker& marker() const { return locked.stack_marker; }
  /// Whether a marker of the user's holds on some machine that uv takes for this stack.
  bool may_meet(const Marker& condition) const { return locked.target.platform.may_meet(condition); }
  /// Whether only the extras and groups in `locked.sections.gpu` get this package's locked build.
  bool is_kept_from_cpu_sections(std::string_view name) const;
  const Metadata* metadata(std::string_view name) const;
  /// The index that a vendor's build is from.
  Index vendors_index(const LockedPackage& package) const;
  /// Those of the group's frameworks that its targets get.
  std::vector<const Requirement*> frameworks() const;
};

/// One for each of the project's groups, as `requests` and `solutions` have.
std::vector<UvStack> uv_stacks(const Project& project, const Lock& lock, const std::vector<Request>& requests,
                               const std::vector<Solution>& solutions);

/// The variables of a machine that uv takes for this target. Where its marker asks about the kernel, they
/// name a kernel that passes.
MarkerEnvironment marker_environment_of(const LockedTarget& locked);

/// What the manifest's overrides, or the base, put in the place of a requirement on this stack, which may be
/// nothing. No value when uv can be left to follow it as it is.
std::optional<std::vector<Requirement>> overridden(const UvStack& stack, const Requirement& requirement);

/// A package's requirements under the manifest's overrides, and with gpustack's additions, each of which
/// replaces any on the same name.
std::vector<Requirement> requirements_on_target(const UvStack& stack, const LockedPackage& package,
                                                const std::vector<Requirement>& published);

/// Whether `[project] dependencies` brings this framework to such a machine already.
bool is_a_dependency(const Project& project, const Requirement& framework,
                     const MarkerEnvironment& environment);

}  // namespace gpustack
