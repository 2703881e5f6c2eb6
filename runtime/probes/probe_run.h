#pragma once

#include <chrono>

#include "runtime/environment/cures.h"
#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/report/report.h"

namespace gpustack {

/// Whether the work gave the right result, and whether the GPU was seen to do it.
struct ProbeRows {
  CheckRow work;
  CheckRow witness;
  /// All that the probe printed.
  std::string output;
};

/// What every probe of one check shares.
struct ProbeBench {
  const PythonEnvironment& environment;
  const InstalledGpuPackages& gpu_packages;
  const Cures& cures;
  std::chrono::seconds time_limit;
};

/// Runs a package's probe in a process of its own, under the witness. Launches are counted at the
/// driver's functions when `cupti` is empty, or when none of its libraries works.
ProbeRows run_probe(const InstalledPackage& package, const std::vector<fs::path>& cupti,
                    const ProbeBench& bench);

/// For a package with no probe. That it imports is no pass, so its row fails or stays untested.
ProbeRows try_import(const InstalledPackage& package, const ProbeBench& bench);

ProbeRows untested_probe(const std::string& name, const std::string& reason, bool is_required);

}  // namespace gpustack
