#pragma once

// The promise: a machine that is no target installs what it did before, under each extra and group.

#include <string>
#include <vector>

#include "project/project.h"
#include "uv/lock_file.h"

namespace gpustack {

/// One package that one kind of machine gets otherwise.
struct MachineChange {
  Platform machine;
  /// Such as "extra `gpu`". Empty when it takes none.
  std::string section;
  /// Such as "torch 2.9.1+cu128 -> 2.9.1".
  std::string text;
  enum class Kind { presence, version, source };
  Kind kind = Kind::presence;
};

/// Compares two uv.lock files on each kind of machine that their markers tell apart. gpustack's group of
/// frameworks does not count: uv gives a machine one version of a package, so that group can only add. Nor
/// does a machine that could not install anyway.
std::vector<MachineChange> find_machine_changes(const Workspace& workspace, const Lock& lock,
                                                const UvLock& before, const UvLock& after);

/// All but those that uv chose for the lock's targets alone.
std::vector<const UvPackage*> packages_of_other_machines(const Workspace& workspace, const Lock& lock,
                                                         const UvLock& uv_lock);

/// A line for each change, with the machines that it reaches.
std::string describe_machine_changes(const Workspace& workspace, const std::vector<MachineChange>& changes);

}  // namespace gpustack
