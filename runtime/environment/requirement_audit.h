#pragma once

#include "runtime/environment/cures.h"
#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/report/report.h"

namespace gpustack {

/// Warns when a package requires one that is gone, or a GPU package or a library of NVIDIA's in another
/// version. That may be on purpose, as in a container or under an override, so it is no failure.
void judge_requirements(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                        const PythonEnvironment& environment, const Cures& cures, CheckRow& row);

}  // namespace gpustack
