#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/environment/loader.h"

namespace gpustack {

/// Where one CUDA library would come from.
struct TracedLibrary {
  std::string name;
  /// Nothing when it would not be found.
  std::optional<FoundLibrary> found;
  /// The copy in NVIDIA's wheels, which points into InstalledGpuPackages, or null.
  const WheelLibrary* wheel = nullptr;
  /// Another library opens it, and only for some work.
  bool is_companion = false;

  bool is_the_wheels() const;
};

/// Follows a package's CUDA libraries, and theirs, as the framework and the dynamic loader would, in the
/// order of loading. `preloaded` are files that are loaded by path before the package is. Libraries that its
/// framework has loaded already are left out.
std::vector<TracedLibrary> trace_libraries(const InstalledPackage& package,
                                           const InstalledGpuPackages& gpu_packages,
                                           const PythonEnvironment& environment, const Loader& loader,
                                           const std::vector<fs::path>& preloaded);

}  // namespace gpustack
