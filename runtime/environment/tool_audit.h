#pragma once

#include "runtime/environment/cures.h"
#include "runtime/environment/installed_packages.h"

namespace gpustack {

/// What it needs to compile at run time, as probes.toml names them.
std::vector<std::string> tools_of(const InstalledPackage& package);

/// A compiler or a header that a package will look for at run time, and not find.
struct MissingTool {
  std::string name;
  std::string cure;
};

std::vector<MissingTool> missing_tools(const InstalledPackage& package, const PythonEnvironment& environment,
                                       const Cures& cures);

/// "it compiles at run time, and will not find nvcc".
std::string missing_tools_in_words(const std::vector<MissingTool>& tools);

}  // namespace gpustack
