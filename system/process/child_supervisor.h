#pragma once

#include <array>
#include <cstdint>

namespace gpustack {

/// All that starting a child takes, made ready before fork(), after which nothing may be allocated.
struct Launch {
  const char* program = nullptr;
  char* const* arguments = nullptr;
  char* const* variables = nullptr;
  /// Empty for our own.
  const char* directory = "";
  /// What becomes its stdin, stdout and stderr, or -1 to keep ours.
  std::array<int, 3> streams = {-1, -1, -1};
};

/// The first one sent on the lifeline counts.
struct ChildReport {
  /// The errno that kept it from starting, or zero.
  int start_error = 0;
  /// As waitpid gives it.
  int status = 0;
  std::int64_t cpu_microseconds = 0;
};

/// The life of a forked process that stands between gpustack and one child. When the child ends, or the other
/// end of the `lifeline` socket closes, it kills every descendant and reports. The kernel closes that end
/// however gpustack dies, so no signal handler is needed, and the child can stay in the terminal's process
/// group, where prompts and Ctrl-Z work. A byte on the lifeline is a signal to pass on.
[[noreturn]] void supervise_child(const Launch& launch, int lifeline);

}  // namespace gpustack
