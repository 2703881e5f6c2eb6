#include "workflows/target_choice.h"

#include "base/text.h"
#include "system/files.h"

namespace gpustack {
namespace {

bool marker_holds_here(const LockedTarget& locked, const Machine& machine) {
  return locked.stack_marker.evaluate(marker_environment_here(machine, locked.target.platform));
}

/// How well the machine's best GPU matches: 0 not at all, 1 by capability, 2 by name too.
int gpu_likeness(const LockedTarget& locked, const Machine& machine) {
  const Hardware& wanted = locked.target.hardware;
  int best = 0;
  for (const Gpu& gpu : machine.gpus) {
    if (wanted.cpu != machine.cpu || wanted.capability != gpu.capability) continue;
    best = std::max(best, hardware_of(machine, gpu).name == wanted.name ? 2 : 1);
  }
  return best;
}

std::string gpu_in_words(const Machine& machine) {
  const Gpu& gpu = machine.gpus.front();
  return fmt::format("{} ({}, capability {})", gpu.name, machine.cpu, gpu.capability.to_string());
}

std::string target_in_words(const LockedTarget& locked) {
  const Hardware& hardware = locked.target.hardware;
  return fmt::format("`{}` ({}, capability {})", locked.target.name, hardware.cpu,
                     hardware.capability.to_string());
}

std::string targets_in_words(const Lock& lock) {
  return list_in_words(transformed(lock.targets, target_in_words));
}

Refusal marker_disagrees(const Lock& lock, const LockedTarget& by_gpu, const Machine& machine) {
  std::string picked = "no target";
  for (const LockedTarget& other : lock.targets) {
    if (marker_holds_here(other, machine)) picked = "`" + other.target.name + "`";
  }
  return {fmt::format("the GPU here is that of target `{}`, but uv's markers pick {}", by_gpu.target.name,
                      picked),
          {fmt::format("`{}` is known by `{}`, and platform_release here is '{}'", by_gpu.target.name,
                       by_gpu.stack_marker.to_string(), machine.kernel_release),
           "correct the targets' `marker` in gpu-stack.toml, and lock again"}};
}

std::variant<TargetChoice, Refusal> confirm_named(const Lock& lock, const LockedTarget& locked,
                                                  const Machine& machine) {
  if (machine.gpus.empty()) return TargetChoice{.target = &locked, .was_named = true};
  if (gpu_likeness(locked, machine) == 0) {
    return Refusal{
        fmt::format("this machine's {} is not target {}", gpu_in_words(machine), target_in_words(locked)),
        {hidden_gpu_hint}};
  }
  if (!marker_holds_here(locked, machine)) return marker_disagrees(lock, locked, machine);
  return TargetChoice{.target = &locked, .has_gpu = true, .was_named = true};
}

std::variant<TargetChoice, Refusal> choose_by_marker(const Lock& lock, const Machine& machine) {
  for (const LockedTarget& locked : lock.targets) {
    if (marker_holds_here(locked, machine)) return TargetChoice{.target = &locked};
  }
  return Refusal{fmt::format("this {} machine has no GPU and is no target; the lock is for {}", machine.cpu,
                             targets_in_words(lock)),
                 {"name a target with --target, or use plain `uv sync` for an environment without a GPU"}};
}

}  // namespace

const LockedTarget& named_target(const Lock& lock, const std::string& name) {
  const std::optional<Hardware> hardware = find_hardware(name);
  std::vector<std::string> names;
  for (const LockedTarget& locked : lock.targets) {
    if (locked.target.name == name) return locked;
    names.push_back(locked.target.name);
  }
  // A target that is named after its hardware answers to every spelling of it.
  for (const LockedTarget& locked : lock.targets) {
    if (hardware && locked.target.name == hardware->name) return locked;
  }
  throw Error(fmt::format("the lock has no target `{}`", name),
              {did_you_mean(name, names, "it has " + list_in_words(names))});
}

const LockedTarget& intended_target(const Lock& lock, const std::optional<std::string>& name) {
  if (const auto named = name ? name : environment_variable("GPU_STACK_TARGET"))
    return named_target(lock, *named);
  if (lock.targets_of_stack(lock.targets.at(0).stack_marker).size() < lock.targets.size()) {
    throw Error("the lock is for " + targets_in_words(lock), {"choose one with --target"});
  }
  return lock.targets.at(0);
}

std::variant<TargetChoice, Refusal> choose_target(const Lock& lock, const Machine& machine,
                                                  const std::optional<std::string>& name) {
  if (const auto named = name ? name : environment_variable("GPU_STACK_TARGET")) {
    return confirm_named(lock, named_target(lock, *named), machine);
  }
  if (machine.gpus.empty()) return choose_by_marker(lock, machine);

  const LockedTarget* best = nullptr;
  // Of targets that share a stack, the one with this very GPU and a driver no newer than this one.
  std::tuple<bool, int, bool> best_rank;
  for (const LockedTarget& locked : lock.targets) {
    const int likeness = gpu_likeness(locked, machine);
    const std::tuple rank{marker_holds_here(locked, machine), likeness,
                          locked.target.driver_cuda <= machine.driver_cuda};
    if (likeness > 0 && rank > best_rank) {
      best = &locked;
      best_rank = rank;
    }
  }
  if (best == nullptr) {
    return Refusal{
        fmt::format("this machine's {} is no target; the lock is for {}", gpu_in_words(machine),
                    targets_in_words(lock)),
        {"describe it in gpu-stack.toml as `gpustack init --dry-run` does, and run `gpustack sync`",
         hidden_gpu_hint}};
  }
  if (!marker_holds_here(*best, machine)) return marker_disagrees(lock, *best, machine);
  return TargetChoice{.target = best, .has_gpu = true};
}

}  // namespace gpustack
