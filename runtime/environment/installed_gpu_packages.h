#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platforms/wheel_facts.h"
#include "runtime/environment/python_environment.h"
#include "runtime/probe_table.h"

namespace gpustack {

/// An installed GPU package, a CPU twin of one, or one of NVIDIA's library packages.
struct InstalledPackage {
  Distribution distribution;
  /// Without a list of its files, nothing below is known.
  bool has_record = false;
  /// Its shared libraries and extension modules.
  std::vector<RecordedFile> binaries;
  /// The top-level modules that it installs.
  std::vector<std::string> modules;
  /// Not read for NVIDIA's libraries.
  WheelFacts facts;
  /// Why its binaries could not be read, or empty.
  std::string read_fault;
  /// Null when it has none.
  const Probe* probe = nullptr;

  fs::path path_of(const RecordedFile& file) const;
};

/// A library in one of NVIDIA's wheels.
struct WheelLibrary {
  fs::path path;
  Distribution distribution;
  std::optional<int> cuda_major;
};

/// What an environment holds that has to do with the GPU. Nothing in it is run.
struct InstalledGpuPackages {
  std::vector<InstalledPackage> packages;
  std::vector<InstalledPackage> library_packages;
  std::vector<WheelLibrary> libraries;

  const InstalledPackage* find(std::string_view name) const;
  /// The package whose libraries are loaded before this one's, or null.
  const InstalledPackage* base_of(const InstalledPackage& package) const;
};

InstalledGpuPackages installed_gpu_packages(const PythonEnvironment& environment);

/// Only NVIDIA's libraries, which is much less to read.
std::vector<WheelLibrary> wheel_libraries(const PythonEnvironment& environment);

}  // namespace gpustack
