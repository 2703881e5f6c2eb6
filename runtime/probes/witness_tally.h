#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): C includes this too.

/// The file that GPU_STACK_WITNESS_TALLY names. Every watched process maps it and adds to it, so the counts
/// survive a crash and cover a whole tree of processes.
struct WitnessTally {
  /// Kernels and graphs that the driver accepted. First, because python/harness.py reads it too.
  uint64_t launches;
  uint64_t refused_launches;
  /// The driver's result for the last of those.
  uint64_t last_refusal;
  /// Processes in which counting began.
  uint64_t watched;
  /// Processes in which CUPTI could not be loaded, or would not count.
  uint64_t cupti_faults;
};
