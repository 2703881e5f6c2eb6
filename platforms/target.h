#pragma once

#include <memory>
#include <optional>
#include <string>

#include "platforms/hardware.h"
#include "platforms/inventory.h"
#include "platforms/platform.h"

namespace gpustack {

/// A GPU machine to lock for, with every default filled in.
struct Target {
  std::string name;
  Hardware hardware;
  Platform platform;
  /// False when `platform.glibc` is only the hardware's default.
  bool glibc_is_known = false;
  /// The build wanted.
  MajorMinor cuda;
  bool cuda_is_explicit = false;
  /// As the user gave it, or empty.
  std::string driver;
  /// The newest CUDA that the driver offers: the ceiling for CUDA majors and for PTX.
  MajorMinor driver_cuda;
  bool nightly = false;
  /// The user's own, to tell it from a target with the same CPU and Python.
  Marker marker;
  /// What its environment lies on, or null. A lock holds only the digest.
  std::shared_ptr<const Inventory> base;

  std::string base_digest() const { return base ? base->digest : ""; }
};

/// Fills in `cuda`, the driver's CUDA and glibc where they are not given. A contradiction is an Error.
Target make_target(const Hardware& hardware, const Version& python, std::optional<MajorMinor> cuda = {},
                   const std::string& driver = {});

/// The keys and values with which a manifest names this machine. A driver that no table knows is left out.
std::vector<std::pair<std::string, std::string>> manifest_settings(const Hardware& hardware,
                                                                   const std::string& driver);

}  // namespace gpustack
