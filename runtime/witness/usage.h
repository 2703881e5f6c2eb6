#pragma once

#include "runtime/report/report.h"
#include "runtime/witness/attribution.h"

namespace gpustack {

/// Sums an observation up by package and by GPU.
GpuUsage sum_up_usage(const Observation& observation, const Attribution& attribution,
                      const InstalledGpuPackages& gpu_packages, const Machine& machine, double wall_seconds,
                      double cpu_seconds);

}  // namespace gpustack
