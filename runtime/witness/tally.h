#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): C includes this too.

enum { witness_counter_limit = 1 << 15, witness_text_limit = 1 << 22 };

/// A count with a name. The name is a list of fields in WitnessTally::text, each ending in a zero byte:
///   loaded FILE                  the loader mapped the file
///   failed FILE LIBRARY          and gave it up, as it found no LIBRARY
///   sought FILE LIBRARY          the file asked for a library by name
///   launched GPU SCRIPT FILE...  the files on the stack, innermost first, under that Python file, if known
///   busy GPU                     nanoseconds
/// A GPU is its UUID in hex, or empty.
struct WitnessCounter {
  uint64_t digest;
  uint32_t name_start;
  uint32_t name_size;
  uint64_t count;
};

struct WitnessTotals {
  /// Kernels and graphs that the driver accepted to run. First, because the probes' harness.py reads it too.
  uint64_t launches;
  /// The graphs among them.
  uint64_t graph_launches;
  /// Those that only went into a graph.
  uint64_t captured_launches;
  uint64_t refused_launches;
  /// The driver's result for the last of those.
  uint64_t last_refusal;
  /// Kernels that CUPTI saw run, those in graphs too.
  uint64_t timed_kernels;
  /// Those whose time was taken from others'.
  uint64_t estimated_kernels;
  /// The most CPU time that a process took after its last launch.
  uint64_t cpu_nanoseconds_after;
  /// When a process that launches last did so or ended, in nanoseconds of CLOCK_MONOTONIC.
  uint64_t last_seen_time;
  /// Processes that began to time kernels, and never handed in the last of them.
  uint64_t open_timings;
  /// Processes in which counting began.
  uint64_t watched;
  /// Processes in which CUPTI could not be loaded, or would not work.
  uint64_t cupti_faults;
  /// Processes that wanted CUPTI for themselves.
  uint64_t profilers;
  /// Names that found no room.
  uint64_t lost_names;
};

/// The file that GPU_STACK_WITNESS_TALLY names. Every watched process maps it and adds to it, so the counts
/// survive a crash and cover a whole tree of processes.
struct WitnessTally {
  struct WitnessTotals totals;
  // Set by gpustack.
  uint32_t counts_by_cupti;
  uint32_t times_kernels;

  uint64_t text_size;
  struct WitnessCounter counters[witness_counter_limit];
  char text[witness_text_limit];
};
