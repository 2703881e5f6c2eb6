#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"

namespace gpustack {

/// The files that make plain uv keep a lock's builds.
struct UvFiles {
  std::string pyproject_text;
  /// The whole of .gpu-stack/, by path below it.
  std::map<std::string, std::string> generated;
  /// Platforms left out, and hand-written entries about to be replaced.
  std::vector<Note> notes;
};

/// Writes nothing. `solutions` has one entry for each of the project's groups, and `requests` what was
/// solved.
UvFiles plan_uv_files(const Project& project, const Lock& lock, const std::vector<Request>& requests,
                      const std::vector<Solution>& solutions, Catalog& catalog);
void write_uv_files(const Project& project, const UvFiles& files);

/// Has uv bring uv.lock into agreement, unless it already agrees, and verifies it. An Error otherwise.
void run_uv_lock(const Project& project, const Lock& lock, const std::optional<std::string>& python,
                 Reporter& reporter);

/// How pyproject.toml, .gpu-stack/ or uv.lock departs from the lock. Runs no uv, and must be quick.
std::optional<std::string> find_uv_drift(const Project& project, const Lock& lock, bool includes_uv_lock);

/// The versions that uv.lock holds for this group's environment. Empty when there is no uv.lock.
/// Nothing when it was made under another `resolution` setting, on which uv lets go of every version.
std::optional<std::map<std::string, Preference>> uv_lock_preferences(const Project& project,
                                                                     const TargetGroup& group);

}  // namespace gpustack
