#pragma once

#include <string>
#include <vector>

#include "indexes/index_catalog.h"
#include "project/project.h"
#include "workflows/lock/sources.h"

namespace gpustack {

/// A group's request, with what loading the project left open: the default index, recipes, the metadata of
/// direct sources, and the versions to keep.
Request complete_request(const Project& project, const TargetGroup& group, const Upgrades& upgrades,
                         IndexCatalog& catalog);

/// In all that bears on the choice of GPU builds.
bool is_same_machine(const Target& left, const Target& right);

/// What a build backend is told of targets that have these packages.
BackendTarget backend_target_of(const std::vector<Target>& targets,
                                const std::vector<LockedPackage>& packages);

}  // namespace gpustack
