#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

#include "runtime/witness/library.h"

enum { driver_domain = 1, function_exit = 1 };

static void* cupti;
static int is_wanted_by_program;

/// The start of CUpti_CallbackData.
struct Call {
  int site;
  const char* function;
  void* const* parameters;
  const int* result;
};
typedef void (*Callback)(void*, int, uint32_t, const struct Call*);

static void on_driver_call(void* unused, int domain, uint32_t id, const struct Call* call) {
  (void)unused;
  (void)id;
  if (domain != driver_domain || call->site != function_exit) return;
  const enum LaunchForm form = form_of(call->function);
  if (form == not_a_launch) return;
  // A plain launch's stream comes after its kernel and seven sizes.
  witness_launch(*call->result, form, strstr(call->function, "_ptsz") != NULL, call->parameters[0],
                 call->parameters[1], form == plain_launch ? call->parameters[5] : NULL);
}

static int start_counting(void) {
  int (*subscribe)(void**, Callback, void*) = dlsym(cupti, "cuptiSubscribe");
  int (*enable)(uint32_t, void*, int) = dlsym(cupti, "cuptiEnableDomain");
  void* subscriber = NULL;
  return subscribe && enable && subscribe(&subscriber, on_driver_call, NULL) == 0 &&
         enable(1, subscriber, driver_domain) == 0;
}

void witness_leave_cupti(void) {
  if (!tally || __atomic_exchange_n(&is_wanted_by_program, 1, __ATOMIC_SEQ_CST)) return;
  add_to(&tally->totals.profilers, 1);
  end_timing();
}

void witness_finish(void) {
  if (end_timing()) note_end_of_launcher();
}

/// Of the paths in GPU_STACK_WITNESS_CUPTI, the first that works. With RTLD_NOLOAD, only their names count.
static int start_with_any(int flags) {
  const char* listed = getenv("GPU_STACK_WITNESS_CUPTI");
  char* const paths = strdup(listed ? listed : "");
  int works = 0;
  for (char *rest = paths, *path; !works && (path = strsep(&rest, ":")) && *path;) {
    cupti = dlopen(flags & RTLD_NOLOAD ? basename(path) : path, flags);
    works = cupti && (tally->counts_by_cupti ? start_counting() : start_timing(cupti));
  }
  free(paths);
  dlerror();
  return works;
}

EXPORTED int InitializeInjection(void) {
  if (!tally || cupti || (is_wanted_by_program && !tally->counts_by_cupti)) return 1;
  // Two copies of CUPTI in one process get in each other's way.
  if (!start_with_any(RTLD_NOW | RTLD_NOLOAD) && !start_with_any(RTLD_NOW)) {
    add_to(&tally->totals.cupti_faults, 1);
    return 1;
  }
  if (tally->counts_by_cupti) {
    add_to(&tally->totals.watched, 1);
    if (tally->times_kernels && !is_wanted_by_program) start_timing(cupti);
  }
  atexit(witness_finish);
  return 1;
}
