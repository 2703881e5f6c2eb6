// The library that watches a process from outside whatever framework it uses. There are two ways in:
//
//   loader_audit.c  The dynamic loader loads it for LD_AUDIT. It notes what else is loaded, and stands
//                   between the driver's launch functions and their callers.
//   cupti.c         The driver loads it for CUDA_INJECTION64_PATH. CUPTI tells timing.c how long kernels
//                   ran, and can report launches too.
//
// Both hand each launch to launches.c, which finds out whose it is. tally.c keeps the counts.
#pragma once

#include <stddef.h>
#include <string.h>
#include <time.h>

#include "runtime/witness/tally.h"

#define EXPORTED __attribute__((visibility("default")))

static inline int starts_with(const char* text, const char* start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static inline uintptr_t mixed(uintptr_t key, uintptr_t part) {
  return ((key << 7 | key >> 57) ^ part) * 0x9e3779b97f4a7c15U;
}

static inline uint64_t nanoseconds_of(clockid_t clock) {
  struct timespec time = {0};
  clock_gettime(clock, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

enum { device_limit = 64 };

// tally.c

/// Null when there is none, and the library then does nothing.
extern struct WitnessTally* tally;

static inline void add_to(uint64_t* count, uint64_t amount) {
  __atomic_fetch_add(count, amount, __ATOMIC_RELAXED);
}

/// Never null. When the tally is full, it is one without a name.
struct WitnessCounter* find_counter(const char* const* fields, size_t field_count);

/// The loader gives the program itself an empty name.
const char* path_of_object(const char* name);

// launches.c

/// Where a launch function has its kernel and its stream.
enum LaunchForm { not_a_launch, plain_launch, configured_launch, graph_launch, other_launch };
enum LaunchForm form_of(const char* function);

/// The start of CUlaunchConfig, which is the first argument of a configured launch.
struct LaunchConfiguration {
  unsigned sizes[7];
  void* stream;
};

/// Takes a launch function's result, which it returns, its first two arguments, and a plain launch's stream.
/// With `is_per_thread`, a null stream is the thread's own.
EXPORTED int witness_launch(int result, enum LaunchForm form, int is_per_thread, void* first, void* second,
                            void* stream);
/// Empty unless this process has launched on it.
const char* uuid_of_device(uint32_t device);
void note_end_of_launcher(void);

// timing.c

int start_timing(void* library);
EXPORTED void witness_before_launch(enum LaunchForm form, void* first, void* second, void* third);
/// The program has waited for the GPU. Its times are fetched now, as it may be killed next, like the workers
/// of a pool.
EXPORTED void witness_after_wait(void);
/// False when this process was not timing.
int end_timing(void);

// cupti.c

/// CUPTI serves one client, and the program's own profiler comes first.
EXPORTED void witness_leave_cupti(void);
EXPORTED void witness_finish(void);
