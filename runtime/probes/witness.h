#pragma once

#include <string>

#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/probes/witness_tally.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {

/// Counts the kernels that a program and its children launch. witness_library.c says how.
class Witness {
 public:
  /// Counts through this CUPTI library, or through the dynamic loader when the path is empty.
  explicit Witness(fs::path cupti);

  void watch(Process& process) const;
  WitnessTally tally() const;
  /// "counted by CUPTI".
  std::string evidence() const;
  /// A temporary folder from which libraries can be loaded.
  const fs::path& folder() const { return folder_.path(); }

 private:
  fs::path cupti_;
  TemporaryFolder folder_;
};

/// The CUPTI in NVIDIA's wheels for this CUDA, or the newest when that is not known. Empty when there is
/// none.
fs::path find_cupti(const std::vector<WheelLibrary>& libraries, std::optional<int> cuda_major);

}  // namespace gpustack
