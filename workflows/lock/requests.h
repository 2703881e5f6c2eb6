#pragma once

#include <string>
#include <vector>

#include "indexes/index_catalog.h"
#include "project/project.h"

namespace gpustack {

/// Which of the old locks' versions to let go.
struct Upgrades {
  bool all = false;
  /// Each may also bound the new version.
  std::vector<Requirement> packages;
};

/// The git sources that are to leave the commit that uv.lock has.
std::vector<std::string> moving_git_sources(const Project& project, const Upgrades& upgrades);

/// A group's request, with what loading the project left open: the default index, recipes, the metadata of
/// direct sources, and the versions to keep.
Request complete_request(const Project& project, const TargetGroup& group, const Upgrades& upgrades,
                         IndexCatalog& catalog);

/// In all that bears on the choice of GPU builds.
bool is_same_machine(const Target& left, const Target& right);

}  // namespace gpustack
