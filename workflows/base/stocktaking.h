#pragma once

#include "platforms/inventory.h"
#include "runtime/environment/python_environment.h"

namespace gpustack {

/// Reads what an environment has. Nothing in it is run or changed.
Inventory take_inventory(const PythonEnvironment& base);

/// How a base departs from its inventory.
struct BaseDifference {
  /// A package's, or empty for Python itself.
  std::string name;
  /// "torch is 2.9.1, not 2.8.0".
  std::string text;
};
/// Much quicker than a new inventory, as it reads no GPU code.
std::vector<BaseDifference> compare_with_inventory(const PythonEnvironment& base, const Inventory& recorded);

}  // namespace gpustack
