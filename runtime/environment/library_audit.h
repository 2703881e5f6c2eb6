#pragma once

#include "runtime/environment/cures.h"
#include "runtime/environment/library_trace.h"
#include "runtime/report/report.h"

namespace gpustack {

/// Fails `row` for each kind of fault among a package's libraries: missing, out of reach, shadowed, or made
/// for another CUDA. What is unusual and harmless becomes a note.
void judge_libraries(const std::vector<TracedLibrary>& traced, const InstalledPackage& package,
                     const InstalledGpuPackages& gpu_packages, const Cures& cures, const Loader& loader,
                     CheckRow& row);

/// For a package that was seen to look for these libraries in vain.
Refusal lack_of_libraries(const InstalledPackage& package, const std::vector<std::string>& names,
                          const InstalledGpuPackages& gpu_packages, const Cures& cures);

}  // namespace gpustack
