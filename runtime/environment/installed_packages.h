#pragma once

#include <string>
#include <vector>

#include "platforms/wheel_facts.h"
#include "runtime/environment/python_environment.h"
#include "runtime/probe_table.h"
#include "specs/metadata.h"

namespace gpustack {

struct InstalledPackage {
  Distribution distribution;
  /// Empty when it has no list of them.
  std::vector<RecordedFile> files;
  /// Its shared libraries and extension modules.
  std::vector<RecordedFile> binaries;
  /// The top-level modules that it installs.
  std::vector<std::string> modules;
  /// Empty when it cannot be read.
  Metadata metadata;
  /// Null when it has none.
  const Probe* probe = nullptr;

  // installed_gpu_packages() fills in the rest.
  /// Not read for NVIDIA's libraries.
  WheelFacts facts;
  /// Why its binaries could not be read, or empty.
  std::string read_fault;
  bool compiles_at_run_time = false;
  /// The empty package in which its kernels should be.
  std::optional<Distribution> placeholder;

  fs::path folder() const { return distribution.info.parent_path(); }
  fs::path path_of(const RecordedFile& file) const { return folder() / file.path; }
  /// Null when all are there.
  const RecordedFile* find_lost_binary() const;
  /// Under some extra or marker, too.
  bool depends_on(std::string_view name) const;
};

bool is_binary(std::string_view path);

/// Reads its RECORD and its METADATA.
InstalledPackage read_installed_package(const Distribution& distribution);
/// Leaves out a second copy in a later folder, which Python cannot reach.
std::vector<InstalledPackage> read_installed_packages(const PythonEnvironment& environment);

/// The largest package or module that it installs, as `import` takes it. Empty when it has none.
std::string main_module(const InstalledPackage& package, const PythonEnvironment& environment);

/// The folder in which Python finds that: its own, unless an earlier one has a module of the same name.
fs::path import_folder(const InstalledPackage& package, const PythonEnvironment& environment);

/// What its direct_url.json says. Empty for a package from an index.
std::string direct_url(const Distribution& distribution);

// The time goes to waiting for a cluster's file system, not to computing.
constexpr std::size_t reading_threads = 8;

}  // namespace gpustack
