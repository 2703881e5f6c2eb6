#pragma once

#include "project/lock/lock.h"
#include "runtime/environment/python_environment.h"

namespace gpustack {

/// uv compares the version in a wheel's name with that of the installed .dist-info folder. Where a wheel's
/// metadata lacks its label, the two never agree, and each sync installs it again. This gives such folders
/// their labels, in `environment` too.
void restore_labels(const LockedTarget& locked, PythonEnvironment& environment);

}  // namespace gpustack
