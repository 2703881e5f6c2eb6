// The loader keeps an auditor in a namespace of its own, from which the program's stack cannot be unwound. So
// this copy of the library loads a twin beside the program, and hands the launches to that.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "runtime/witness/library.h"

static const struct link_map* own_object(void) {
  Dl_info unused;
  void* object = NULL;
  dladdr1((void*)own_object, &unused, &object, RTLD_DL_LINKMAP);
  return object;
}

static char own_path[PATH_MAX];
/// Set when the twin is there, whoever loaded it.
static int has_twin;

static void* function_of_twin(const char* name) {
  void* twin = dlmopen(LM_ID_BASE, own_path, RTLD_NOW);
  return twin ? dlsym(twin, name) : NULL;
}

// Stand-ins.

// The functions that we stand in for take up to eleven integers and pointers, each in a register or a stack
// slot of its own, so one signature passes on the arguments of them all.
#define PARAMETERS \
  void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, void *k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef int (*Function)(PARAMETERS);

enum Duty { no_duty, count_launch, redirect_lookup, note_wait, leave_cupti, finish };

struct StandIn {
  Function original;
  enum Duty duty;
  enum LaunchForm form;
  int is_per_thread;
};

static Function stand_in_for(struct StandIn wanted);

static int waits_for_gpu(const char* name) {
  return starts_with(name, "cuStreamSynchronize") || starts_with(name, "cuCtxSynchronize") ||
         starts_with(name, "cuEventSynchronize") ||
         (starts_with(name, "cuMemcpyDtoH") && !starts_with(name, "cuMemcpyDtoHAsync"));
}

static struct StandIn driver_duty(const char* name, Function original, int is_per_thread) {
  const enum LaunchForm form = form_of(name);
  enum Duty duty = form != not_a_launch ? count_launch : no_duty;
  if (starts_with(name, "cuGetProcAddress")) duty = redirect_lookup;
  if (tally->times_kernels && waits_for_gpu(name)) duty = note_wait;
  return (struct StandIn){original, duty, form, is_per_thread || strstr(name, "_ptsz") != NULL};
}

__attribute__((noinline)) static void before_call(const struct StandIn* self, void* first, void* second,
                                                  void* third) {
  static __typeof__(witness_before_launch)* announce;
  if (self->duty == count_launch && tally->times_kernels) {
    if (!announce) announce = function_of_twin("witness_before_launch");
    if (announce) announce(self->form, first, second, third);
  }
  // An exit with a fault may come from a watchdog, which must not wait for anything.
  if (self->duty != leave_cupti && (self->duty != finish || !has_twin || (int)(uintptr_t)first != 0)) return;
  void (*act)(void) = function_of_twin(self->duty == finish ? "witness_finish" : "witness_leave_cupti");
  if (act) act();
}

// This and its caller end in tail calls, so that no frame of theirs is on the stack: a libgcc that was built
// for glibc 2.34 or older cannot unwind through another namespace.
__attribute__((noinline)) static int after_call(const struct StandIn* self, int result, void* first,
                                                void* second, void* fourth, void* ninth) {
  static __typeof__(witness_launch)* count;
  // The CUDA runtime gets its functions from cuGetProcAddress(name, &function, version, flags).
  if (self->duty == redirect_lookup && result == 0 && *(Function*)second) {
    enum { per_thread_flag = 2 };
    *(Function*)second =
        stand_in_for(driver_duty(first, *(Function*)second, ((uintptr_t)fourth & per_thread_flag) != 0));
  }
  if (self->duty == note_wait) {
    static __typeof__(witness_after_wait)* collect;
    if (!collect) collect = function_of_twin("witness_after_wait");
    if (collect) collect();
  }
  if (self->duty != count_launch) return result;
  if (!count) count = function_of_twin("witness_launch");
  return count ? count(result, self->form, self->is_per_thread, first, second, ninth) : result;
}

// Each function has several versions, and each version needs a stand-in of its own.
// clang-format off
#define EACH_SLOT(X) \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31) \
  X(32) X(33) X(34) X(35) X(36) X(37) X(38) X(39) X(40) X(41) X(42) X(43) X(44) X(45) X(46) X(47)
// clang-format on
enum { slot_count = 48 };
static struct StandIn slots[slot_count];

#define DEFINE_SLOT(slot)                                                         \
  static int slot_##slot(PARAMETERS) {                                            \
    before_call(&slots[slot], a, b, c);                                           \
    return after_call(&slots[slot], slots[slot].original(ARGUMENTS), a, b, d, i); \
  }
#define LIST_SLOT(slot) slot_##slot,
EACH_SLOT(DEFINE_SLOT)
static const Function slot_functions[slot_count] = {EACH_SLOT(LIST_SLOT)};

static Function stand_in_for(struct StandIn wanted) {
  for (int slot = 0; wanted.duty != no_duty && slot < slot_count; ++slot) {
    if (wanted.original == slot_functions[slot]) break;
    Function held = NULL;
    if (__atomic_compare_exchange_n(&slots[slot].original, &held, wanted.original, 0, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST) ||
        held == wanted.original) {
      slots[slot] = wanted;
      return slot_functions[slot];
    }
  }
  return wanted.original;
}

// What is loaded. The loader calls these one at a time.

/// An object's cookie is its link_map, with its role in the low bits.
enum Role { other_role, driver_role, cupti_role, libc_role, python_role, twin_role, role_bits = 7 };

static const char* path_of_cookie(uintptr_t cookie) {
  return path_of_object(((const struct link_map*)(cookie & ~(uintptr_t)role_bits))->l_name);
}

static enum Role role_of(const char* path) {
  const char* name = basename(path);
  if (strcmp(path, own_path) == 0) return twin_role;
  if (starts_with(name, "libcuda.so")) return driver_role;
  if (starts_with(name, "libcupti")) return cupti_role;
  if (starts_with(name, "libc.so")) return libc_role;
  return starts_with(name, "python") || starts_with(name, "libpython") ? python_role : other_role;
}

/// The file that the load under way is for, and a library that it still lacks.
static const char* loading;
static char lacking[NAME_MAX + 1];

static void count_names(const char* kind, const char* file, const char* library) {
  add_to(&find_counter((const char*[]){kind, file, library}, library ? 3 : 2)->count, 1);
}

static void end_load(int is_undone) {
  if (is_undone && loading && lacking[0]) count_names("failed", loading, lacking);
  loading = NULL;
}

EXPORTED unsigned la_version(unsigned offered) {
  if (!tally) return 0;
  snprintf(own_path, sizeof own_path, "%s", own_object()->l_name);
  if (!tally->counts_by_cupti) add_to(&tally->totals.watched, 1);
  return offered < LAV_CURRENT ? offered : LAV_CURRENT;
}

EXPORTED char* la_objsearch(const char* name, uintptr_t* requester, unsigned step) {
  if (step != LA_SER_ORIG) return (char*)name;
  if (loading) {
    snprintf(lacking, sizeof lacking, "%s", name);
  } else if (!strchr(name, '/')) {
    count_names("sought", path_of_cookie(*requester), name);
  }
  return (char*)name;
}

EXPORTED unsigned la_objopen(struct link_map* object, Lmid_t space, uintptr_t* cookie) {
  (void)space;
  const char* path = path_of_object(object->l_name);
  const enum Role role = role_of(path);
  *cookie = (uintptr_t)object | role;
  count_names("loaded", path, NULL);
  if (!loading) loading = path;
  lacking[0] = '\0';
  if (role == twin_role) has_twin = 1;
  if (role == driver_role || role == cupti_role || role == libc_role) return LA_FLG_BINDTO;
  return role == twin_role ? 0 : LA_FLG_BINDFROM;
}

EXPORTED void la_activity(uintptr_t* space, unsigned change) {
  (void)space;
  if (change != LA_ACT_ADD) end_load(change == LA_ACT_DELETE);
}

EXPORTED unsigned la_objclose(uintptr_t* cookie) {
  (void)cookie;
  end_load(1);
  return 0;
}

EXPORTED uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned index, uintptr_t* from_cookie,
                                uintptr_t* to_cookie, unsigned* flags, const char* name) {
  (void)index;
  (void)flags;
  const enum Role from = *from_cookie & role_bits;
  const enum Role to = *to_cookie & role_bits;
  struct StandIn wanted = {.original = (Function)symbol->st_value};
  if (from != other_role && from != python_role) return symbol->st_value;
  if (to == driver_role && !tally->counts_by_cupti) {
    wanted = driver_duty(name, wanted.original, 0);
  } else if (to == cupti_role &&
             (starts_with(name, "cuptiSubscribe") || starts_with(name, "cuptiActivityRegister"))) {
    wanted.duty = leave_cupti;
  } else if (to == libc_role && from == python_role && strcmp(name, "_exit") == 0) {
    // It is how the workers of `multiprocessing` end.
    wanted.duty = finish;
  }
  return (uintptr_t)stand_in_for(wanted);
}
