#pragma once

#include <cstdint>
#include <optional>

#include "base/fs.h"

namespace gpustack {

/// What a build may use right now.
struct BuildLimits {
  int cores = 1;
  /// Bytes. Nothing where the system does not say.
  std::optional<std::uint64_t> memory;
};

/// The least that the kernel, this process's cgroups, Slurm and MAX_JOBS allow. /proc and /sys are below
/// `root`.
BuildLimits read_build_limits(const fs::path& root = "/");

/// Zero when not even one job fits.
int jobs_within(const BuildLimits& limits, std::uint64_t memory_per_job);

}  // namespace gpustack
