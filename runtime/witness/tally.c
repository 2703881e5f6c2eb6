#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/witness/library.h"

struct WitnessTally* tally;

static char program[PATH_MAX];

// At once, as the program may clear its variables or change its user later.
__attribute__((constructor)) static void map_tally(void) {
  const char* path = getenv("GPU_STACK_WITNESS_TALLY");
  const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  void* mapped = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (mapped != MAP_FAILED) tally = mapped;
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) program[0] = '\0';
}

const char* path_of_object(const char* name) { return name[0] ? name : program; }

static void write_name(struct WitnessCounter* counter, const char* const* fields, size_t field_count,
                       size_t size) {
  const uint64_t start = __atomic_fetch_add(&tally->text_size, size, __ATOMIC_RELAXED);
  if (start + size > witness_text_limit) {
    add_to(&tally->totals.lost_names, 1);
    return;
  }
  char* end = tally->text + start;
  for (size_t at = 0; at < field_count; ++at) end = stpcpy(end, fields[at]) + 1;
  counter->name_start = (uint32_t)start;
  __atomic_store_n(&counter->name_size, (uint32_t)size, __ATOMIC_RELEASE);
}

struct WitnessCounter* find_counter(const char* const* fields, size_t field_count) {
  static struct WitnessCounter nameless;
  enum { most_tries = 256 };
  // FNV-1a.
  uint64_t digest = 14695981039346656037U;
  size_t size = 0;
  for (size_t at = 0; at < field_count; ++at) {
    const char* letter = fields[at];
    do {
      digest = (digest ^ (unsigned char)*letter) * 1099511628211U;
      ++size;
    } while (*letter++);
  }
  digest |= 1;
  for (uint64_t tries = 0; tries < most_tries; ++tries) {
    struct WitnessCounter* counter = &tally->counters[((digest >> 32) + tries) % witness_counter_limit];
    uint64_t held = 0;
    if (__atomic_compare_exchange_n(&counter->digest, &held, digest, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
      write_name(counter, fields, field_count, size);
      return counter;
    }
    if (held == digest) return counter;
  }
  add_to(&tally->totals.lost_names, 1);
  return &nameless;
}
