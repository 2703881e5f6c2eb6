// Counts the kernels that a process really launches, from outside whatever framework it uses. There are two
// ways in: the driver loads it for CUDA_INJECTION64_PATH and it subscribes to CUPTI, or the dynamic loader
// loads it for LD_AUDIT and it stands between the driver's launch functions and their callers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/probes/witness_tally.h"

static struct WitnessTally* tally;

static int open_tally(void) {
  const char* path = getenv("GPU_STACK_WITNESS_TALLY");
  const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return 0;
  void* mapped = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (mapped != MAP_FAILED) tally = mapped;
  return tally != NULL;
}

static void add_one(uint64_t* count) { __atomic_fetch_add(count, 1, __ATOMIC_RELAXED); }

static int starts_with(const char* text, const char* start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static int is_launch(const char* function) {
  return starts_with(function, "cuLaunchKernel") || starts_with(function, "cuLaunchCooperativeKernel") ||
         starts_with(function, "cuGraphLaunch");
}

static int count_launch(int result) {
  add_one(result == 0 ? &tally->launches : &tally->refused_launches);
  if (result != 0) __atomic_store_n(&tally->last_refusal, (uint64_t)result, __ATOMIC_RELAXED);
  return result;
}

// Through CUPTI.

enum { cupti_driver_domain = 1, cupti_function_exit = 1 };

// The start of CUpti_CallbackData.
struct CuptiCall {
  int site;
  const char* function;
  const void* parameters;
  const int* result;
};
typedef void (*CuptiCallback)(void*, int, uint32_t, const struct CuptiCall*);

static void on_driver_call(void* unused, int domain, uint32_t id, const struct CuptiCall* call) {
  (void)unused;
  (void)id;
  if (domain == cupti_driver_domain && call->site == cupti_function_exit && is_launch(call->function)) {
    count_launch(*call->result);
  }
}

static int subscribe_to_cupti(void) {
  const char* path = getenv("GPU_STACK_WITNESS_CUPTI");
  void* cupti = path ? dlopen(path, RTLD_NOW) : NULL;
  if (!cupti) return 0;
  int (*subscribe)(void**, CuptiCallback, void*) = dlsym(cupti, "cuptiSubscribe");
  int (*enable)(uint32_t, void*, int) = dlsym(cupti, "cuptiEnableDomain");
  void* subscriber = NULL;
  return subscribe && enable && subscribe(&subscriber, on_driver_call, NULL) == 0 &&
         enable(1, subscriber, cupti_driver_domain) == 0;
}

int InitializeInjection(void) {
  if (open_tally()) add_one(subscribe_to_cupti() ? &tally->watched : &tally->cupti_faults);
  return 1;
}

// Through the loader.

// The functions that we stand in for take up to eleven integers and pointers, each in a register or a stack
// slot of its own, so one signature passes on the arguments of them all.
#define PARAMETERS                                                                                        \
  uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h, \
      uintptr_t i, uintptr_t j, uintptr_t k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef int (*DriverFunction)(PARAMETERS);

// Each function has several versions, and each version needs a stand-in of its own.
// clang-format off
#define EACH_SLOT(X) \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
// clang-format on
enum { slot_count = 32 };
static DriverFunction originals[slot_count];

static DriverFunction stand_in_for(const char* name, DriverFunction original);

// The CUDA runtime gets its functions from cuGetProcAddress(name, &function, ...), not from the loader.
static int redirect_lookup(int result, uintptr_t name, uintptr_t place) {
  DriverFunction* function = (DriverFunction*)place;
  if (result == 0 && *function) *function = stand_in_for((const char*)name, *function);
  return result;
}

#define DEFINE_STAND_INS(slot)                                                              \
  static int launch_##slot(PARAMETERS) { return count_launch(originals[slot](ARGUMENTS)); } \
  static int lookup_##slot(PARAMETERS) { return redirect_lookup(originals[slot](ARGUMENTS), a, b); }
#define LIST_STAND_INS(slot) {launch_##slot, lookup_##slot},
EACH_SLOT(DEFINE_STAND_INS)
static const struct { DriverFunction launch, lookup; } stand_ins[slot_count] = {EACH_SLOT(LIST_STAND_INS)};

static DriverFunction stand_in_for(const char* name, DriverFunction original) {
  if (!is_launch(name) && !starts_with(name, "cuGetProcAddress")) return original;
  for (int slot = 0; slot < slot_count; ++slot) {
    DriverFunction held = NULL;
    if (__atomic_compare_exchange_n(&originals[slot], &held, original, 0, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST) ||
        held == original) {
      return is_launch(name) ? stand_ins[slot].launch : stand_ins[slot].lookup;
    }
  }
  return original;
}

unsigned la_version(unsigned offered) {
  if (!open_tally()) return 0;
  add_one(&tally->watched);
  return offered < LAV_CURRENT ? offered : LAV_CURRENT;
}

unsigned la_objopen(struct link_map* library, Lmid_t space, uintptr_t* is_driver) {
  (void)space;
  const char* slash = strrchr(library->l_name, '/');
  *is_driver = (uintptr_t)starts_with(slash ? slash + 1 : library->l_name, "libcuda.so");
  return *is_driver ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned index, uintptr_t* from_driver, uintptr_t* to_driver,
                       unsigned* flags, const char* name) {
  (void)index;
  (void)flags;
  if (*from_driver || !*to_driver) return symbol->st_value;
  return (uintptr_t)stand_in_for(name, (DriverFunction)symbol->st_value);
}
