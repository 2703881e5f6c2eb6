#pragma once

#include <optional>
#include <string>
#include <variant>

#include "project/lock/lock.h"
#include "runtime/machine/machine.h"

namespace gpustack {

/// Among the hints of a refusal. It is for those who install.
constexpr const char* hidden_gpu_hint =
    "to install for another machine, hide this one's GPU: `CUDA_VISIBLE_DEVICES= gpustack sync --target "
    "NAME`";

struct TargetChoice {
  /// Points into the lock.
  const LockedTarget* target = nullptr;
  /// False on a login node or a laptop. Machine::driver_fault then says why.
  bool has_gpu = false;
  /// By --target or GPU_STACK_TARGET.
  bool was_named = false;
};

/// This machine's target: `name` (from --target), else GPU_STACK_TARGET, else the one that its GPU and the
/// markers pick. With no GPU and no name, it is the first whose marker holds here, and the caller decides
/// whether that will do. An unknown name is an Error.
///
/// It refuses when the GPU is no target's or not the named one's, and when the GPU and the markers pick
/// different stacks. With no GPU, a named target is never refused. The markers' Python is the target's own.
std::variant<TargetChoice, Refusal> choose_target(const Lock& lock, const Machine& machine,
                                                  const std::optional<std::string>& name);

/// An Error, with the nearest spelling, when the lock has no such target.
const LockedTarget& named_target(const Lock& lock, const std::string& name);

/// For work that can be done on any machine: `name`, else GPU_STACK_TARGET, else the lock's only stack.
const LockedTarget& intended_target(const Lock& lock, const std::optional<std::string>& name);

}  // namespace gpustack
