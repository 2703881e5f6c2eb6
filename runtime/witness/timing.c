// How long each GPU was busy, from CUPTI's records of kernels.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/witness/library.h"

enum { concurrent_kernel = 10, flush_complete = 0, flush_forced = 1 };

/// The start of CUpti_ActivityKernel, which is the same in its versions 4 to 10.
struct KernelRecord {
  uint32_t kind;
  uint32_t unused[3];
  uint64_t start;
  uint64_t end;
  uint64_t completed;
  uint32_t device;
};

/// About 600 records, which is the most that a killed process takes with it.
enum { buffer_size = 128 << 10, record_limit = buffer_size / sizeof(struct KernelRecord) };

static struct {
  int (*enable)(int);
  int (*disable)(int);
  int (*flush)(uint32_t);
  int (*next_record)(uint8_t*, size_t, struct KernelRecord**);
} activity;

/// The process that has a timing to end. A child of a fork has not.
static pid_t timing_process;

// More than the driver queues, so that a stretch of long kernels cannot be launched quickly.
enum { stretch = 2000 };

/// What the last kernels added to the busy time.
static struct {
  pthread_mutex_t turn;
  uint64_t count;
  struct {
    uint32_t device;
    uint64_t nanoseconds;
  } costs[stretch];
} recent = {.turn = PTHREAD_MUTEX_INITIALIZER};

static void add_busy(uint32_t device, uint64_t nanoseconds) {
  if (nanoseconds)
    add_to(&find_counter((const char*[]){"busy", uuid_of_device(device)}, 2)->count, nanoseconds);
}

static void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = calloc(1, buffer_size);
  *size = *buffer ? buffer_size : 0;
  *most_records = 0;
}

static int by_device_and_start(const void* one, const void* other) {
  const struct KernelRecord* left = *(struct KernelRecord* const*)one;
  const struct KernelRecord* right = *(struct KernelRecord* const*)other;
  if (left->device != right->device) return left->device < right->device ? -1 : 1;
  return (left->start > right->start) - (left->start < right->start);
}

/// Kernels that ran side by side count once.
static void add_records(struct KernelRecord** records, size_t count) {
  qsort(records, count, sizeof(void*), by_device_and_start);
  pthread_mutex_lock(&recent.turn);
  for (size_t at = 0; at < count;) {
    const uint32_t device = records[at]->device;
    uint64_t busy = 0;
    for (uint64_t until = 0; at < count && records[at]->device == device; ++at) {
      const uint64_t start = records[at]->start > until ? records[at]->start : until;
      if (records[at]->end > until) until = records[at]->end;
      busy += until - start;
      recent.costs[recent.count % stretch].device = device;
      recent.costs[recent.count++ % stretch].nanoseconds = until - start;
    }
    add_busy(device, busy);
  }
  pthread_mutex_unlock(&recent.turn);
  add_to(&tally->totals.timed_kernels, count);
}

static void take_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t filled) {
  (void)context;
  (void)stream;
  (void)size;
  struct KernelRecord** records = malloc(record_limit * sizeof(void*));
  size_t count = 0;
  for (struct KernelRecord* record = NULL;
       records && count < record_limit && activity.next_record(buffer, filled, &record) == 0;) {
    // One that has not ended has no times.
    if (record->kind == concurrent_kernel && record->start != 0 && record->end >= record->start)
      records[count++] = record;
  }
  if (count > 0) add_records(records, count);
  free(records);
  free(buffer);
}

int start_timing(void* library) {
  int (*set_callbacks)(__typeof__(give_buffer)*, __typeof__(take_buffer)*) =
      dlsym(library, "cuptiActivityRegisterCallbacks");
  activity.enable = dlsym(library, "cuptiActivityEnable");
  activity.disable = dlsym(library, "cuptiActivityDisable");
  activity.flush = dlsym(library, "cuptiActivityFlushAll");
  activity.next_record = dlsym(library, "cuptiActivityGetNextRecord");
  if (!set_callbacks || !activity.enable || !activity.disable || !activity.flush || !activity.next_record ||
      set_callbacks(give_buffer, take_buffer) != 0 || activity.enable(concurrent_kernel) != 0)
    return 0;
  timing_process = getpid();
  add_to(&tally->totals.open_timings, 1);
  return 1;
}

// A record adds a quarter to the time that a tiny kernel takes to launch. So a flood of familiar kernels is
// sampled: a stretch is timed, and the launches that follow are taken to cost what its own did.

enum {
  familiar_after = 200,
  quick_stretch_nanoseconds = 100000000,
  longest_pause = 10 * stretch,
  longest_pause_nanoseconds = 250000000,
};

static pthread_mutex_t sampling_turn = PTHREAD_MUTEX_INITIALIZER;
static struct {
  int is_paused;
  /// In this stretch or pause.
  uint64_t launches;
  uint64_t start;
} sampling;

static void account_for_pause(void) {
  if (!sampling.is_paused) return;
  activity.flush(flush_complete);
  uint64_t busy[device_limit] = {0};
  pthread_mutex_lock(&recent.turn);
  for (size_t at = 0; at < stretch; ++at)
    busy[recent.costs[at].device % device_limit] += recent.costs[at].nanoseconds;
  pthread_mutex_unlock(&recent.turn);
  for (uint32_t device = 0; device < device_limit; ++device)
    add_busy(device, busy[device] * sampling.launches / stretch);
  add_to(&tally->totals.estimated_kernels, sampling.launches);
  sampling.is_paused = 0;
}

/// A kernel is new again on a grid of another order of size.
static int is_familiar(const void* kernel, uint64_t blocks) {
  static uint8_t launches[1 << 14];
  const uintptr_t key = mixed(mixed(0, (uintptr_t)kernel), (uintptr_t)__builtin_clzll(blocks | 1));
  uint8_t* count = &launches[(key >> 32) % sizeof launches];
  if (*count == familiar_after) return 1;
  ++*count;
  return 0;
}

static void sample(int familiar) {
  const uint64_t now = nanoseconds_of(CLOCK_MONOTONIC_COARSE);
  const uint64_t elapsed = now - sampling.start;
  if (familiar &&
      (sampling.is_paused ? sampling.launches < longest_pause && elapsed < longest_pause_nanoseconds
                          : sampling.launches < stretch)) {
    ++sampling.launches;
    return;
  }
  if (sampling.is_paused) {
    account_for_pause();
    activity.enable(concurrent_kernel);
  } else if (familiar && elapsed < quick_stretch_nanoseconds) {
    sampling.is_paused = activity.disable(concurrent_kernel) == 0;
  }
  sampling.launches = (uint64_t)familiar;
  sampling.start = now;
}

void witness_before_launch(enum LaunchForm form, void* first, void* second, void* third) {
  if (!timing_process) return;
  const struct LaunchConfiguration* configuration = first;
  pthread_mutex_lock(&sampling_turn);
  if (timing_process) {
    sample((form == plain_launch &&
            is_familiar(first, (uint64_t)(uint32_t)(uintptr_t)second * (uint32_t)(uintptr_t)third)) ||
           (form == configured_launch && configuration &&
            is_familiar(second, (uint64_t)configuration->sizes[0] * configuration->sizes[1])));
  }
  pthread_mutex_unlock(&sampling_turn);
}

void witness_after_wait(void) {
  enum { shortest_interval_nanoseconds = 20000000 };
  static uint64_t last;
  if (!timing_process) return;
  const uint64_t now = nanoseconds_of(CLOCK_MONOTONIC_COARSE);
  pthread_mutex_lock(&sampling_turn);
  if (timing_process && now >= last + shortest_interval_nanoseconds) {
    last = now;
    activity.flush(flush_complete);
  }
  pthread_mutex_unlock(&sampling_turn);
}

int end_timing(void) {
  if (timing_process != getpid()) return 0;
  pthread_mutex_lock(&sampling_turn);
  if (timing_process) {
    timing_process = 0;
    account_for_pause();
    activity.disable(concurrent_kernel);
    activity.flush(flush_forced);
    add_to(&tally->totals.open_timings, (uint64_t)-1);
  }
  pthread_mutex_unlock(&sampling_turn);
  return 1;
}
