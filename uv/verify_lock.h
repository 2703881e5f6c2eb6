#pragma once

#include <string>
#include <vector>

#include "project/lock/lock.h"
#include "project/project.h"
#include "uv/lock_file.h"

namespace gpustack {

/// A way in which plain uv would not install what the lock holds for a target.
struct Disagreement {
  enum class Kind { absent, other_version, other_build, unwanted };

  Kind kind = Kind::absent;
  const LockedTarget* target = nullptr;
  /// Null for an unwanted package.
  const LockedPackage* package = nullptr;
  bool is_of_gpu_package = false;
  std::string text;
};

/// What uv installs on the target under any of its extras and groups, and whether the project requires it
/// itself. A name is there several times only when those conflict, in the order of their selections.
using UvSelection = std::multimap<std::string_view, std::pair<const UvPackage*, bool>>;
UvSelection installed_on(const Workspace& workspace, const LockedTarget& locked, const UvLock& uv_lock);

/// Evaluates uv.lock's markers for each target, and compares versions, and the sources and hashes of the
/// packages that gpustack pins.
std::vector<Disagreement> find_disagreements(const Workspace& workspace, const Lock& lock,
                                             const UvLock& uv_lock);

/// How uv.lock departs from the lock, if it does. Runs no uv, and must be quick.
std::optional<std::string> find_uv_lock_drift(const Project& project, const Lock& lock);

/// The same, but for GPU packages alone: a locked one that a target no longer gets, or a new one that it
/// does.
std::optional<std::string> find_gpu_drift(const Project& project, const Lock& lock);

/// The versions that uv.lock holds for this group's targets. Empty when there is no uv.lock. Nothing when it
/// was made under another `resolution` setting, on which uv lets go of every version.
std::optional<std::map<std::string, Preference>> uv_lock_preferences(const Project& project,
                                                                     const TargetGroup& group);

}  // namespace gpustack
