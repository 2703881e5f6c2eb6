#pragma once

#include "recipes/build/build_request.h"
#include "uv/build_identity.h"
#include "workflows/build/recipe_builds.h"

namespace gpustack {

std::vector<const LockedPackage*> locked_recipes(const LockedTarget& target);

/// Where build tools come from: the project's indexes, or a bundle.
ToolIndexes tool_indexes(const Project& project, const BuildOptions& options);

/// An Error when the recipe is no longer the one that was locked.
BuildRequest request_for_build(const Project& project, const Lock& lock, const LockedTarget& target,
                               const LockedPackage& package, const BuildOptions& options);

}  // namespace gpustack
