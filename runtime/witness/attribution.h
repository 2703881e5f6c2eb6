#pragma once

#include <unordered_map>

#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/witness/observation.h"

namespace gpustack {

/// The folders of the packages that a command loaded. It may have run another Python than the one that we
/// know.
std::vector<fs::path> observed_site_folders(const Observation& observation);

/// What `check` calls a package: its probe's name, or else its own.
std::string report_name(const InstalledPackage& package);

/// Tells whose the files of an observation are, by RECORD.
class Attribution {
 public:
  Attribution(const Observation& observation, const InstalledGpuPackages& gpu_packages);

  struct Launcher {
    std::string name;
    /// Null when the name is a file's.
    const InstalledPackage* package = nullptr;
  };
  /// The nearest caller that does not just launch for others.
  Launcher launcher_of(const Observation::Launches& launches) const;
  /// That one, and the packages whose binaries called it.
  std::vector<const InstalledPackage*> callers_of(const Observation::Launches& launches) const;

  bool was_loaded(const InstalledPackage& package) const;
  /// The CUDA libraries for lack of which a part of it did not load.
  std::vector<std::string> lacked_libraries(const InstalledPackage& package) const;

 private:
  const InstalledPackage* owner_of(const std::string& file) const;
  bool owns(const InstalledPackage& package, const std::string& file) const;
  bool only_passes_on(const std::string& file) const;
  const InstalledPackage* package_named_in(const std::string& file) const;

  const Observation& observation_;
  const InstalledGpuPackages& gpu_packages_;
  /// Of the observed files.
  std::unordered_map<std::string, std::vector<const InstalledPackage*>> owners_;
};

}  // namespace gpustack
