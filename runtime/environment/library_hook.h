#pragma once

#include "runtime/environment/installed_gpu_packages.h"

namespace gpustack {

/// Makes the environment's own Python find its wheels' CUDA libraries, however it is started. What it writes
/// belongs to no distribution, so uv leaves it alone, and it is removed when no package needs it any more.
/// Call it after each install. Returns whether anything changed.
bool install_library_hook(const PythonEnvironment& environment);

/// The files that the installed hook loads before this package.
std::vector<fs::path> hooked_libraries(const PythonEnvironment& environment, const InstalledPackage& package);

}  // namespace gpustack
