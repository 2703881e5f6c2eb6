#pragma once

#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"

namespace gpustack {

/// What a sync is to install, of a target's extras and groups.
struct SyncSections {
  /// uv's flags.
  std::vector<std::string> flags;
  /// The packages that uv will install under them, where the target has recipes.
  std::set<std::string> packages;
  /// The user chose an extra or group that has a torch of its own, without CUDA.
  bool is_for_the_cpu = false;
};

/// Refuses a section that is left out of the target. Where the target's torch comes with an extra or group,
/// and the flags would bring another torch, it adds that one.
std::variant<SyncSections, Refusal> choose_sync_sections(const Project& project, const LockedTarget& locked,
                                                         std::vector<std::string> flags, Reporter& reporter);

}  // namespace gpustack
