#pragma once

#include <string>
#include <vector>

#include "platforms/frameworks.h"
#include "platforms/target.h"
#include "runtime/environment/cures.h"
#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/report/report.h"

namespace gpustack {

/// What an environment is held to.
struct Expectations {
  /// One for each kind of GPU. With none, GPU code is not judged.
  std::vector<Target> targets;
  /// False when asking about a GPU that may sit beside another CPU than the environment's.
  bool judges_cpu = true;
  PackageList allow_cpu;
  PackageList assume_fit;
  /// Those that the lock took though they have no code for this GPU.
  std::set<std::string> for_other_gpus;
  /// The base's packages that the project does not use, which are not judged.
  std::set<std::string> unused;
  Cures cures;
};

/// The second layer: a row for each GPU package, and one for NVIDIA's libraries.
std::vector<CheckRow> audit_environment(const PythonEnvironment& environment,
                                        const InstalledGpuPackages& gpu_packages,
                                        const Expectations& expectations);

/// Why it cannot use the GPU, if it is a CPU build or lacks the package with its kernels.
std::optional<Refusal> cpu_build_fault(const InstalledPackage& package,
                                       const InstalledGpuPackages& gpu_packages,
                                       const Expectations& expectations);

/// It is a CPU build or may be used as one, and `allow-cpu` accepts that.
bool is_allowed_on_cpu(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                       const Expectations& expectations);

/// The CUDA that the package was built for, or else that the framework beneath it was.
std::optional<MajorMinor> cuda_of(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages);

}  // namespace gpustack
