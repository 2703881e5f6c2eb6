#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/cuda.h"

namespace gpustack {

/// A row of hardware.toml.
struct Hardware {
  std::string name;
  /// "aarch64" or "x86_64".
  std::string cpu;
  MajorMinor capability;
  /// The first CUDA whose compilers know this GPU.
  MajorMinor first_cuda;
  /// The CUDA of the oldest driver that runs this machine.
  MajorMinor oldest_driver_cuda;
  MajorMinor glibc;
  /// Why gpustack refuses this machine, or empty.
  std::string unsupported;
  /// The last CUDA whose compilers know this GPU, once it has been dropped.
  std::optional<MajorMinor> last_cuda;
  /// Its machine code runs on no other GPU.
  bool is_tegra = false;
};

const std::vector<Hardware>& known_hardware();
/// By name as people and drivers spell it: "GB10", "DGX Spark", "NVIDIA GH200 480GB".
std::optional<Hardware> find_hardware(std::string_view name);
/// As find_hardware, but an unknown or unsupported one is an Error, with the nearest spelling.
Hardware supported_hardware(std::string_view name);
/// The newest glibc that a machine with this CPU may be taken to have, unless the user says.
MajorMinor likely_glibc(std::string_view cpu);
/// For a GPU that is not in the table. The CPU may be spelt "arm64" or "amd64"; another is an Error.
Hardware unlisted_hardware(std::string_view cpu, MajorMinor capability);

}  // namespace gpustack
