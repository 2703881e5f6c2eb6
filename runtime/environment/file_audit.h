#pragma once

#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/report/report.h"

namespace gpustack {

/// Fails `row` when the package's binaries are gone, changed, or another package's too. True when they are
/// whole.
bool judge_files(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                 const PythonEnvironment& environment, CheckRow& row);

std::string reinstall_cure(const Distribution& distribution, const PythonEnvironment& environment);

/// "`uv pip install --python ... WORDS`" for this environment.
std::string pip_command(const PythonEnvironment& environment, const std::string& verb,
                        const std::vector<std::string>& words);

}  // namespace gpustack
