#pragma once

#include "runtime/environment/installed_gpu_packages.h"
#include "workflows/check/check.h"

namespace gpustack {

/// The base's GPU packages that neither the lock nor --only names. An image has many, and not all need work.
std::set<std::string> unused_of_base(const PythonEnvironment& environment,
                                     const InstalledGpuPackages& gpu_packages, const LockedTarget* locked,
                                     const CheckOptions& options);

/// Whether the environment lies on the base that the target was locked for.
CheckRow base_row(const PythonEnvironment& environment, const LockedTarget& locked, const Manifest& manifest,
                  const std::set<std::string>& unused);

}  // namespace gpustack
