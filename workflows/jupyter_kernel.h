#pragma once

#include "runtime/environment/python_environment.h"

namespace gpustack {

/// Gives the user's Jupyter a kernel that starts through `gpustack run`, so that the settings are worked out
/// on the machine where it runs. Returns the kernel's folder.
fs::path install_jupyter_kernel(const std::string& name, const PythonEnvironment& environment,
                                const fs::path& directory);

}  // namespace gpustack
