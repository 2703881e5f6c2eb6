#pragma once

#include "project/project.h"
#include "system/process/uv.h"

namespace gpustack {

/// For uv_on_project().
UvScope scope_of_project(const Project& project);

/// For uv_outside_project(): the project's indexes, the manifest's too, with their logins, and the build
/// settings. `left_out` is the key of one more setting to keep from uv.
UvScope scope_for_tools(const Project& project, std::string_view left_out = {});

}  // namespace gpustack
