#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "recipes/build/plan.h"
#include "workflows/build/recipe_builds.h"

namespace gpustack {

/// The target to build for: the named one, whatever GPU is here, else the only one, else this machine's.
/// It points into the project's lock, and a missing or stale lock is refused.
std::variant<const LockedTarget*, Refusal> choose_build_target(const Project& project,
                                                               const std::optional<std::string>& name);

/// What building one recipe would take.
struct BuildPreview {
  BuildRequest request;
  BuildSetup setup;
  BuildPlan plan;
  std::optional<fs::path> cached;
  /// Why its CUDA is not the target's, or empty.
  std::string cuda_note;
};

/// For any target on any machine. Changes nothing, and uses no network.
std::vector<BuildPreview> preview_builds(const Project& project, const Lock& lock, const LockedTarget& target,
                                         BuildOptions options, Reporter& reporter);

/// Copies the wheels and their records into a folder for `sync --find-links`, and changes their paths.
void hand_out_wheels(std::vector<BuiltWheel>& wheels, const fs::path& folder, Reporter& reporter);

}  // namespace gpustack
