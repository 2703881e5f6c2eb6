#pragma once

// Reads the metadata of git, URL and path sources, and of the sources that those name in turn.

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

  /// Whether `packages` has it, or a twin of it.
  bool names(const std::string& package) const;
};

/// Makes them the request's direct packages. A git source has the commit of uv.lock, unless it is upgraded.
void read_sources(const Project& project, const TargetGroup& group, const Upgrades& upgrades,
                  IndexCatalog& catalog, Request& request);

/// The targets' git sources that are to leave the commit of uv.lock.
std::vector<std::string> moving_git_sources(const Project& project, const Lock& lock,
                                            const Upgrades& upgrades);

}  // namespace gpustack
