#pragma once

#include <chrono>

#include "runtime/environment/python_environment.h"
#include "runtime/probe_table.h"
#include "runtime/report/report.h"

namespace gpustack {

/// Whether the work gave the right result, and whether the GPU was seen to do it.
struct ProbeRows {
  CheckRow work;
  CheckRow witness;
  /// All that the probe printed.
  std::string output;
};

/// Runs a probe in a process of its own, under the witness. `cupti` may be empty, and is done without when it
/// will not count.
ProbeRows run_probe(const Probe& probe, const PythonEnvironment& environment, const fs::path& cupti,
                    std::chrono::seconds time_limit);

ProbeRows untested_probe(const std::string& name, const std::string& reason, bool is_required);

}  // namespace gpustack
