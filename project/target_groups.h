#pragma once

#include <vector>

#include "project/project.h"

namespace gpustack {

/// Puts together the targets that no marker tells apart. Each group gets its targets, its frameworks and an
/// environment that overlaps no other group's. Every target must have its Python.
std::vector<TargetGroup> group_targets(const Manifest& manifest);

constexpr const char* large_pages_marker = "'64k' in platform_release";

/// No target's kernel is on record. A Spark's is known all the same: NVIDIA ships it, with 4K pages.
bool has_small_pages(const Target& target);

/// The hint for targets that share a stack.
std::string how_to_tell_apart(const std::vector<Target>& targets);

/// Those of `override-dependencies` that are scoped to no package.
std::vector<Requirement> users_overrides(const Workspace& workspace);

/// Where the user wrote what this requirement stands for: in one of `sections`, or in any for none, else in
/// the manifest.
Place find_place(const Workspace& workspace, const TargetGroup& group, const Selection& sections,
                 const Requirement& requirement);

/// Adds all that the workspace and the manifest ask of packages: requirements, constraints, overrides and
/// sources.
void add_requirements(const Manifest& manifest, const Workspace& workspace, const UvSettings& settings,
                      TargetGroup& group, HttpSettings& http);

}  // namespace gpustack
