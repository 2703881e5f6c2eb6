#include "runtime/machine/isolated.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace gpustack {
namespace {

Ending wait_for_child(pid_t child, std::chrono::milliseconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      // Not waited for: a process that is stuck inside the kernel's driver may never end.
      kill(child, SIGKILL);
      return Ending::hung;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return status == 0 ? Ending::finished : Ending::crashed;
}

Error child_error() { return Error("cannot start a process: " + std::generic_category().message(errno)); }

}  // namespace

Ending run_on_shared_bytes(void* bytes, std::size_t size, std::chrono::milliseconds time_limit,
                           const std::function<void(void*)>& work) {
  void* shared = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw child_error();
  std::memcpy(shared, bytes, size);
  const pid_t child = fork();
  if (child < 0) throw child_error();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    // A stub library prints a banner, which must not end up among our data.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    [&]() noexcept { work(shared); }();
    _exit(0);
  }
  const Ending ending = wait_for_child(child, time_limit);
  std::memcpy(bytes, shared, size);
  munmap(shared, size);
  return ending;
}

}  // namespace gpustack
