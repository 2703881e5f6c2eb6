#pragma once

#include <string>
#include <vector>

#include "project/lock/lock.h"
#include "uv/lock_file.h"

namespace gpustack {

/// A uv.lock of nothing but versions and markers, which `uv lock` takes as its forks and preferences and
/// fills in. It gives the targets their locked versions, and every other machine those of `others`.
/// `-P` could not: it makes uv forget a package's version on every machine.
///
/// `model` gives the settings and the forks.
std::string seed_for_uv(const UvLock& model, const std::vector<const UvPackage*>& others,
                        const std::vector<const LockedTarget*>& targets);

}  // namespace gpustack
