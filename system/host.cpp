#include "system/host.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>

namespace gpustack {

Host this_host() {
  utsname system{};
  ::uname(&system);
  return {system.nodename, system.machine, system.release, system.version, ::gnu_get_libc_version()};
}

}  // namespace gpustack
