#pragma once

#include <string>
#include <vector>

#include "project/lock/lock.h"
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

}  // namespace gpustack
