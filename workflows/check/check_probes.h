#pragma once

#include "runtime/environment/audit.h"
#include "workflows/check/check.h"

namespace gpustack {

/// Whether `--only` asks for this package, by its own name, a short name or its probe's.
bool is_selected(const std::string& package, const std::vector<std::string>& only);

/// The third and fourth layers: the rows of every selected probe, and of the import of each GPU package
/// that has none.
std::vector<CheckRow> check_probes(const PythonEnvironment& environment,
                                   const InstalledGpuPackages& gpu_packages, const Expectations& expectations,
                                   const Machine& machine, const CheckOptions& options, Reporter& reporter);

}  // namespace gpustack
