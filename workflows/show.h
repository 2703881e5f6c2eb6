#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "project/lock/lock.h"

namespace gpustack {

/// The project's lock, cut down to `target` if one is named. An Error when there is none.
Lock lock_to_show(const fs::path& start, const std::optional<std::string>& target);

/// The targets, the version of each package on each, and the GPU builds.
std::string lock_tables(const Lock& lock);
Json lock_json(const Lock& lock);

}  // namespace gpustack
