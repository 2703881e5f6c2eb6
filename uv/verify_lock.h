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
  std::string text;
};

/// Evaluates uv.lock's markers for each target, and compares versions, and the sources and hashes of the
/// packages that gpustack pins.
std::vector<Disagreement> find_disagreements(const Lock& lock, const UvLock& uv_lock);

/// How uv.lock departs from the lock, if it does. Runs no uv, and must be quick.
std::optional<std::string> find_uv_lock_drift(const Project& project, const Lock& lock);

/// The versions that uv.lock holds for this group's targets. Empty when there is no uv.lock. Nothing when it
/// was made under another `resolution` setting, on which uv lets go of every version.
std::optional<std::map<std::string, Preference>> uv_lock_preferences(const Project& project,
                                                                     const TargetGroup& group);

}  // namespace gpustack
