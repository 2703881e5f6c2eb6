#pragma once

#include "runtime/environment/cures.h"
#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/report/report.h"

namespace gpustack {

/// Fails `row` when the package's binaries are gone, changed, or another package's too, unless one of the two
/// is meant to lie over the other and does. True when they are whole.
bool judge_files(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                 const Cures& cures, CheckRow& row);

}  // namespace gpustack
