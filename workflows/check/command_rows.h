#pragma once

#include "runtime/environment/audit.h"
#include "runtime/witness/attribution.h"
#include "system/process/process.h"
#include "workflows/check/check.h"

namespace gpustack {

/// All that is known once a watched command has ended.
struct CommandRun {
  const ProcessResult& result;
  std::string evidence;
  const Observation& observation;
  const Attribution& attribution;
  const GpuUsage& usage;
  const Machine& machine;
  const PythonEnvironment& environment;
  const InstalledGpuPackages& gpu_packages;
  const Expectations& expectations;
  const CommandDemands& demands;
  bool avoids_cupti = false;
  /// For how long it went on after the last process that launched kernels.
  double seconds_after_launchers = 0;
};

/// The verdicts: on the command, on each package, on each GPU, and on the time.
std::vector<CheckRow> command_rows(const CommandRun& run);

}  // namespace gpustack
