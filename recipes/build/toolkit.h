#pragma once

#include <string>
#include <vector>

#include "recipes/build/build_request.h"

namespace gpustack {

struct CudaToolkit {
  /// The folder above bin/nvcc.
  fs::path root;
  MajorMinor version;
  bool is_from_wheels = false;
  /// Folders with include/ and lib/ or lib64/, where a toolkit keeps parts of itself apart from its root.
  std::vector<fs::path> annexes;
  /// Libraries that it lacks, and that come from their wheels.
  std::vector<std::string> borrowed;

  /// As a recipe's conditions spell it.
  std::string kind() const { return is_from_wheels ? "wheels" : "system"; }
};

struct ToolkitChoice {
  /// When none is usable, the one that the user should install.
  CudaToolkit toolkit;
  bool is_usable = false;
  /// Why each toolkit that was found will not do.
  std::vector<std::string> passed_over;
};

/// Where NVIDIA's wheels are installed for this build.
fs::path nvidia_wheels_folder(const BuildIdentity& identity);

/// The release of the nvcc that goes with a base's Python. With a `cuda`, it must be of that major.
std::optional<MajorMinor> toolkit_of_base(const fs::path& python, std::optional<MajorMinor> cuda);

/// The system's toolkit when one suits, else NVIDIA's wheels. GPU_STACK_TOOLKIT may be "system" or "wheels".
/// Without `looks_here`, it assumes a machine that has no toolkit.
ToolkitChoice choose_toolkit(const BuildRequest& request, bool looks_here);

}  // namespace gpustack
