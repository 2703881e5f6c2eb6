#pragma once

#include <optional>
#include <string>
#include <variant>

#include "project/project.h"
#include "runtime/machine/machine.h"

namespace gpustack {

/// The interpreter that `uv sync` is to use. uv evaluates its markers, and so it decides which stack arrives.
struct SyncPython {
  /// For uv's --python.
  std::string request;
  /// It has the target's CPU and Python, but runs on a kernel that the target's marker turns down, as on a
  /// login node.
  bool has_other_kernel = false;
};

/// `wanted` is the user's --python. Refuses one that could not run the target's wheels.
std::variant<SyncPython, Refusal> choose_sync_python(const Project& project, const LockedTarget& locked,
                                                     const Machine& machine,
                                                     const std::optional<std::string>& wanted);

}  // namespace gpustack
