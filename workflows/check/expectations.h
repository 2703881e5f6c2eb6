#pragma once

#include "runtime/environment/audit.h"
#include "workflows/check/check.h"

// What the project and the flags mean for a check, of an environment or of a command.

namespace gpustack {

/// The names that the user or the lock takes for GPU packages.
std::set<std::string> suspects_of(const CheckOptions& options);

/// `locked` may be null.
Expectations expectations_of(const PythonEnvironment& environment, const Machine& machine,
                             const LockedTarget* locked, const CheckOptions& options);

/// For CheckReport::packages.
std::vector<std::pair<std::string, std::string>> versions_of(const InstalledGpuPackages& gpu_packages);

}  // namespace gpustack
