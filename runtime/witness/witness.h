#pragma once

#include <string>

#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/witness/observation.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {

struct WitnessSettings {
  /// Libraries to try, best first.
  std::vector<fs::path> cupti;
  /// Else launches are counted at the driver's functions.
  bool counts_by_cupti = false;
  /// Also times the kernels, if there is a CUPTI, and notes which files are loaded.
  bool sees_all = false;
};

/// Watches a program and its children. library.h says how.
class Witness {
 public:
  explicit Witness(WitnessSettings settings);

  void watch(Process& process) const;
  Observation observation() const;
  /// "counted by CUPTI".
  std::string evidence() const;
  /// A temporary folder from which libraries can be loaded.
  const fs::path& folder() const { return folder_.path(); }

 private:
  WitnessSettings settings_;
  TemporaryFolder folder_;
};

/// Those in NVIDIA's wheels for this CUDA, or for any, the newest first.
std::vector<fs::path> cupti_in_wheels(const std::vector<WheelLibrary>& libraries,
                                      std::optional<int> cuda_major);
/// Names for the loader to find, and the places where a toolkit has them. They need not exist.
std::vector<fs::path> cupti_elsewhere();

}  // namespace gpustack
