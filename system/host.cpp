#include "system/host.h"

#include <gnu/libc-version.h>
#include <sched.h>
#include <sys/utsname.h>

namespace gpustack {

Host this_host() {
  utsname system{};
  ::uname(&system);
  return {system.nodename, system.machine, system.release, system.version, ::gnu_get_libc_version()};
}

std::size_t usable_cores() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace gpustack
