#pragma once

#include <set>
#include <string>
#include <vector>

#include "project/lock/lock.h"
#include "runtime/environment/python_environment.h"
#include "system/http/client.h"

namespace gpustack {

/// Something in an environment that departs from the lock.
struct InstalledFault {
  enum class Cure { reinstall, uninstall, none };

  std::string package;
  /// "torchvision 0.24.0 is a CPU build".
  std::string text;
  Cure cure = Cure::none;
};

/// Finds what uv does not: it goes by names and versions, and never looks at an installed package's files.
/// Packages that are not installed are no fault, as groups and extras may leave them out. `fresh` names those
/// that uv has just installed from the lock.
std::vector<InstalledFault> find_installed_faults(const PythonEnvironment& environment,
                                                  const LockedTarget& locked,
                                                  const std::set<std::string>& fresh, HttpClient& http);

}  // namespace gpustack
