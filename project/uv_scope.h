#pragma once

#include "project/project.h"
#include "system/process/uv.h"

namespace gpustack {

/// For uv_on_project().
UvScope scope_of_project(const Project& project);

/// For uv_outside_project(): the project's indexes, the manifest's too, with their logins, and the build
/// settings.
UvScope scope_for_backends(const Project& project);

/// The same, but for installing tools and bundled files, which are wheels whatever `no-binary` says.
UvScope scope_for_tools(const Project& project);

}  // namespace gpustack
