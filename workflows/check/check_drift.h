#pragma once

#include "project/project.h"
#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/report/report.h"

namespace gpustack {

/// How the environment departs from the lock. A GPU package that does is a failure, and any other a note.
/// `manifest` may be null.
CheckRow drift_row(const PythonEnvironment& environment, const InstalledGpuPackages& gpu_packages,
                   const LockedTarget& locked, const Manifest* manifest);

}  // namespace gpustack
