#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "runtime/machine/machine.h"

namespace gpustack {

/// Keys of a target with their values, in the order to write them.
using TargetSettings = std::vector<std::pair<std::string, std::string>>;

/// What the command line says of a machine. With neither `hardware` nor `report`, it is this one.
struct MachineFlags {
  std::vector<std::string> hardware;
  /// A file with the output of `check --json`, or "-".
  std::optional<std::string> report;
  std::optional<std::string> driver;
  std::optional<std::string> glibc;
  std::optional<std::string> cuda;
  std::optional<std::string> python;
  std::optional<std::string> marker;

  /// Those that are keys of a target, and were given.
  TargetSettings settings() const;
};

struct NewTarget {
  std::string name;
  TargetSettings settings;
  /// Nothing where only its hardware was named.
  std::optional<Machine> machine;
};

/// One for each machine named. The flags win over what a machine says of itself, and a base gives its own
/// CUDA and glibc. It refuses a machine with no GPU.
std::variant<std::vector<NewTarget>, Refusal> describe_targets(const MachineFlags& flags,
                                                               const std::optional<std::string>& name,
                                                               bool has_base);

}  // namespace gpustack
