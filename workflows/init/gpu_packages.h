#pragma once

#include "base/reporter.h"
#include "project/manifest.h"
#include "project/pyproject/workspace.h"

namespace gpustack {

/// One of the project's own requirements that the tables, or its name, show to be for the GPU.
struct FoundGpuPackage {
  std::string name;
  /// Such as "dependencies" and "extra `train` of core".
  std::vector<std::string> places;
  /// It is locked in its CPU form unless `frameworks` lists it.
  bool needs_listing = false;
};

std::vector<FoundGpuPackage> find_gpu_packages(const Workspace& workspace);

void tell_of_gpu_packages(const std::vector<FoundGpuPackage>& found, const Manifest& manifest,
                          Reporter& reporter);

}  // namespace gpustack
