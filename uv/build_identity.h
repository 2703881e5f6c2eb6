#pragma once

#include "project/lock/lock.h"
#include "recipes/build/wheel_cache.h"

namespace gpustack {

/// Which build a locked recipe stands for, from the lock alone. uv's source tree and the builder find the
/// cached wheel by it.
BuildIdentity identity_of_build(const Lock& lock, const LockedTarget& target, const LockedPackage& package);

/// The CUDA that a package is built with, if the lock says. A recipe's extension gets its torch's.
std::optional<MajorMinor> cuda_of_build(const LockedTarget& target, const LockedPackage& package);

/// The locked torch, if the package depends on it.
const LockedPackage* torch_beneath(const LockedTarget& target, const LockedPackage& package);

}  // namespace gpustack
