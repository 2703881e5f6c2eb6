#pragma once

#include "base/error.h"
#include "platforms/torch_symbols.h"
#include "runtime/environment/cures.h"
#include "runtime/environment/installed_gpu_packages.h"

namespace gpustack {

/// Holds extensions against the installed torch.
class TorchAudit {
 public:
  TorchAudit(const InstalledGpuPackages& gpu_packages, const Cures& cures);

  /// It is built for another CUDA major than the framework beneath it.
  std::optional<Refusal> judge_cuda(const InstalledPackage& package) const;
  /// It needs symbols that torch does not export, so it cannot load.
  std::optional<Refusal> judge_symbols(const InstalledPackage& package) const;

 private:
  const InstalledGpuPackages& gpu_packages_;
  const Cures& cures_;
  /// Not known when nothing imports any, or they cannot be read.
  TorchExports exports_;
};

}  // namespace gpustack
