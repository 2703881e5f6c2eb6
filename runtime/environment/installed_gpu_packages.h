#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/environment/overlays.h"

namespace gpustack {

/// A library in one of NVIDIA's wheels.
struct WheelLibrary {
  fs::path path;
  Distribution distribution;
  std::optional<int> cuda_major;
};

/// An environment's packages, by what they have to do with the GPU. Nothing in it is run.
struct InstalledGpuPackages {
  /// GPU packages, their CPU twins, and extensions of torch.
  std::vector<InstalledPackage> packages;
  /// NVIDIA's.
  std::vector<InstalledPackage> library_packages;
  std::vector<InstalledPackage> others;
  std::vector<WheelLibrary> libraries;
  std::vector<Overlay> overlays;

  /// Among `packages` alone.
  const InstalledPackage* find(std::string_view name) const;
  /// The package whose libraries are loaded before this one's, or null.
  const InstalledPackage* framework_beneath(const InstalledPackage& package) const;
};

/// `suspects` are those that the manifest, the lock or the command line takes for GPU packages.
InstalledGpuPackages installed_gpu_packages(const PythonEnvironment& environment,
                                            const std::set<std::string>& suspects = {});

/// A CPU build of it is useless, or misleads.
bool is_useless_on_cpu(const InstalledPackage& package);

bool lacks_plugin(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages);
/// Of one that is useless on the CPU, or whose kernels are in another package.
bool is_cpu_build(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages);

/// Only NVIDIA's libraries, which is much less to read.
std::vector<WheelLibrary> wheel_libraries(const PythonEnvironment& environment);

}  // namespace gpustack
