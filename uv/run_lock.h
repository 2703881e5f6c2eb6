#pragma once

#include <optional>
#include <string>

#include "base/reporter.h"
#include "project/project.h"

namespace gpustack {

/// Has uv bring uv.lock into agreement, unless it already agrees, and verifies it. An Error otherwise.
/// `python` is the interpreter that the user named.
void run_uv_lock(const Project& project, const Lock& lock, const std::optional<std::string>& python,
                 Reporter& reporter);

}  // namespace gpustack
