#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/lock/lock.h"

namespace gpustack {

/// One package of one target that differs between two locks.
struct LockChange {
  std::string target;
  std::string package;
  /// The version, and for a GPU package its CUDA. Nothing for a package that was added, or removed.
  std::optional<std::string> before;
  std::optional<std::string> after;
  bool is_gpu_package = false;
};

/// A renamed target is compared with what it was.
std::vector<LockChange> find_lock_changes(const std::optional<Lock>& before, const Lock& after);

/// "2.14.1 (CUDA 13.0)", "2.8.3 (recipe, CUDA 13.0)".
std::string describe_build(const LockedTarget& target, const LockedPackage& package);

}  // namespace gpustack
