// Counts a launch under the files on its stack. Unwinding takes several times as long as a launch, so it is
// done once for each site: a kernel, launched from one depth of the stack. The depth tells two callers of
// one cuBLAS kernel apart.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/witness/library.h"

enum {
  frame_limit = 128,
  // The kind, the GPU and the script come before the files.
  script_field = 2,
  field_limit = 20,
  site_limit = 4096,
  // A kernel's handle may be used again for another, and two callers may be equally deep.
  launches_between_looks = 256,
  waiting_limit = 64,
};

static struct {
  int (*current_context)(void**);
  int (*current_device)(int*);
  int (*uuid)(unsigned char*, int);
  int (*is_capturing)(void*, int*);
} driver;

// All are of Python's stable ABI, and null in other programs.
static struct {
  int (*add_pending_call)(int (*)(void*), void*);
  void* (*globals)(void);
  void* (*item)(void*, const char*);
  int (*parse)(void*, const char*, ...);
  void (*clear_error)(void);
} python;

static void find_functions(void) {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  driver.current_context = dlsym(library, "cuCtxGetCurrent");
  driver.current_device = dlsym(library, "cuCtxGetDevice");
  driver.uuid = dlsym(library, "cuDeviceGetUuid_v2");
  driver.is_capturing = dlsym(library, "cuStreamIsCapturing");
  python.add_pending_call = dlsym(RTLD_DEFAULT, "Py_AddPendingCall");
  python.globals = dlsym(RTLD_DEFAULT, "PyEval_GetGlobals");
  python.item = dlsym(RTLD_DEFAULT, "PyDict_GetItemString");
  python.parse = dlsym(RTLD_DEFAULT, "PyArg_Parse");
  python.clear_error = dlsym(RTLD_DEFAULT, "PyErr_Clear");
  // The program must not find an error of ours.
  dlerror();
}

enum LaunchForm form_of(const char* function) {
  if (!starts_with(function, "cu")) return not_a_launch;
  if (starts_with(function, "cuLaunchKernelEx")) return configured_launch;
  if (starts_with(function, "cuLaunchCooperativeKernelMultiDevice")) return other_launch;
  if (starts_with(function, "cuLaunchKernel") || starts_with(function, "cuLaunchCooperativeKernel"))
    return plain_launch;
  return starts_with(function, "cuGraphLaunch") ? graph_launch : not_a_launch;
}

static int is_captured(enum LaunchForm form, int is_per_thread, void* first, void* second, void* stream) {
  void* const per_thread_stream = (void*)2;
  if (form == other_launch) return 0;
  if (form == configured_launch) stream = ((const struct LaunchConfiguration*)first)->stream;
  if (form == graph_launch) stream = second;
  if (!stream && is_per_thread) stream = per_thread_stream;
  int status = 0;
  // The legacy stream cannot be captured.
  return stream && driver.is_capturing && driver.is_capturing(stream, &status) == 0 && status != 0;
}

// Which GPU.

static char uuids[device_limit][33];

const char* uuid_of_device(uint32_t device) { return device < device_limit ? uuids[device] : ""; }

static const char* current_gpu(void) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  int device = 0;
  unsigned char bytes[16];
  if (!driver.current_device || driver.current_device(&device) != 0 || device >= device_limit) return "";
  pthread_mutex_lock(&turn);
  if (!uuids[device][0] && driver.uuid && driver.uuid(bytes, device) == 0) {
    for (size_t at = 0; at < sizeof bytes; ++at) snprintf(uuids[device] + 2 * at, 3, "%02x", bytes[at]);
  }
  pthread_mutex_unlock(&turn);
  return uuids[device];
}

// Which files.

struct Segment {
  uintptr_t address;
  uintptr_t start;
  uintptr_t size;
  const char* file;
};

static int holds(const struct Segment* segment, const void* address) {
  return (uintptr_t)address - segment->start < segment->size;
}

static int match_segment(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size;
  struct Segment* wanted = data;
  for (const ElfW(Phdr)* header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum;
       ++header) {
    const uintptr_t start = object->dlpi_addr + header->p_vaddr;
    if (header->p_type != PT_LOAD || wanted->address - start >= header->p_memsz) continue;
    *wanted = (struct Segment){wanted->address, start, header->p_memsz, path_of_object(object->dlpi_name)};
    return 1;
  }
  return 0;
}

/// Up to the interpreter: what lies beyond it only called some Python.
static struct WitnessCounter* counter_of_stack(void) {
  const char* fields[field_limit] = {"launched", current_gpu(), ""};
  size_t field_count = script_field + 1;
  void* frames[frame_limit];
  const int frame_count = backtrace(frames, frame_limit);
  struct Segment segment = {0};
  for (int at = 0; at < frame_count && field_count < field_limit; ++at) {
    if (holds(&segment, frames[at])) continue;
    segment = (struct Segment){.address = (uintptr_t)frames[at]};
    if (!dl_iterate_phdr(match_segment, &segment) || holds(&segment, (void*)counter_of_stack)) continue;
    if (holds(&segment, (void*)python.globals)) break;
    size_t seen = script_field + 1;
    while (seen < field_count && fields[seen] != segment.file) ++seen;
    if (seen == field_count) fields[field_count++] = segment.file;
  }
  return find_counter(fields, field_count);
}

struct Site {
  uintptr_t key;
  struct WitnessCounter* counter;
  /// Since the last look at the stack.
  uint32_t launches;
  uint32_t is_waiting;
};

// Which Python file. A kernel that was compiled at run time lies in some cache, and only the Python code
// that launches it tells its package. Frames cannot be read without the interpreter's lock, so the main
// thread is asked to call back when it next runs Python, which is in the function that made the launch.

static struct Site* waiting[waiting_limit];
static size_t waiting_count;

static void move_under_script(struct Site* site, const char* script) {
  const char* fields[field_limit];
  size_t field_count = 0;
  const uint32_t size = __atomic_load_n(&site->counter->name_size, __ATOMIC_ACQUIRE);
  const char* const name = tally->text + site->counter->name_start;
  for (const char* field = name; field < name + size; field += strlen(field) + 1)
    fields[field_count++] = field;
  if (field_count <= script_field) return;
  fields[script_field] = script;
  add_to(&site->counter->count, -(uint64_t)site->launches);
  site->counter = find_counter(fields, field_count);
  add_to(&site->counter->count, site->launches);
}

static int note_script(void* unused) {
  (void)unused;
  void* globals = python.globals();
  void* file = globals ? python.item(globals, "__file__") : NULL;
  const char* script = NULL;
  if (file && !python.parse(file, "s", &script)) python.clear_error();
  for (size_t at = 0; at < waiting_count; ++at) {
    if (script && waiting[at]->is_waiting) move_under_script(waiting[at], script);
    waiting[at]->is_waiting = 0;
  }
  waiting_count = 0;
  return 0;
}

static void ask_for_script(struct Site* site) {
  if (!python.add_pending_call || gettid() != getpid() || waiting_count == waiting_limit) return;
  if (waiting_count == 0 && python.add_pending_call(note_script, NULL) != 0) return;
  site->is_waiting = 1;
  waiting[waiting_count++] = site;
}

// When.

static uint64_t cpu_time_of_last_look;

void note_end_of_launcher(void) {
  const uint64_t last = __atomic_load_n(&cpu_time_of_last_look, __ATOMIC_RELAXED);
  if (!last) return;
  const uint64_t after = nanoseconds_of(CLOCK_PROCESS_CPUTIME_ID) - last;
  __atomic_store_n(&tally->totals.last_seen_time, nanoseconds_of(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
  if (after > tally->totals.cpu_nanoseconds_after) tally->totals.cpu_nanoseconds_after = after;
}

static struct Site* find_site(uintptr_t key) {
  static __thread struct Site sites[site_limit];
  enum { most_tries = 8 };
  struct Site* site = NULL;
  for (uintptr_t tries = 0; tries < most_tries; ++tries) {
    site = &sites[((key >> 32) + tries) % site_limit];
    if (site->key == key || !site->counter) break;
  }
  return site;
}

int witness_launch(int result, enum LaunchForm form, int is_per_thread, void* first, void* second,
                   void* stream) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!tally) return result;
  if (result != 0) {
    add_to(&tally->totals.refused_launches, 1);
    __atomic_store_n(&tally->totals.last_refusal, (uint64_t)result, __ATOMIC_RELAXED);
    return result;
  }
  pthread_once(&once, find_functions);
  if (is_captured(form, is_per_thread, first, second, stream)) {
    add_to(&tally->totals.captured_launches, 1);
    return result;
  }
  void* context = NULL;
  if (driver.current_context) driver.current_context(&context);
  const void* kernel = form == configured_launch ? second : first;
  const uintptr_t key =
      mixed(mixed(mixed(0, (uintptr_t)kernel), (uintptr_t)context), (uintptr_t)__builtin_frame_address(0));
  struct Site* site = find_site(key);
  if (site->key != key || !site->counter || (site->launches >= launches_between_looks && !site->is_waiting)) {
    *site = (struct Site){key, counter_of_stack(), 0, 0};
    ask_for_script(site);
    __atomic_store_n(&tally->totals.last_seen_time, nanoseconds_of(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
    __atomic_store_n(&cpu_time_of_last_look, nanoseconds_of(CLOCK_PROCESS_CPUTIME_ID), __ATOMIC_RELAXED);
  }
  ++site->launches;
  add_to(&site->counter->count, 1);
  add_to(&tally->totals.launches, 1);
  if (form == graph_launch) add_to(&tally->totals.graph_launches, 1);
  return result;
}
