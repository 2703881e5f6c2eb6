#pragma once

#include <array>
#include <cstdint>

namespace gpustack {

/// The last driver call that was made, and what it returned.
struct DriverCall {
  std::array<char, 48> function{};
  int result = 0;
  /// "CUDA_ERROR_NO_DEVICE", or empty.
  std::array<char, 64> result_name{};
};

struct DeviceAnswers {
  std::array<char, 128> name{};
  std::array<unsigned char, 16> uuid{};
  int major = 0;
  int minor = 0;
  int integrated = 0;
  int uses_host_page_tables = 0;
  int compute_mode = 0;
  std::size_t memory = 0;
  std::size_t free_memory = 0;
  DriverCall launch;
  bool launch_ended = false;
  bool result_is_right = false;
};

/// What the CUDA driver API said, as plain bytes that can leave the process that asked.
struct DriverAnswers {
  /// Why the loader gave no libcuda.so.1, or empty.
  std::array<char, 512> load_error{};
  std::array<char, 1024> library{};
  /// 13000 for CUDA 13.0.
  int version = 0;
  DriverCall start;
  /// Set once every device is described.
  int device_count = 0;
  std::array<DeviceAnswers, 64> devices{};
};

/// The driver's result for a function that this driver does not have.
constexpr int driver_lacks_function = 500;

/// Loads the driver for good, so call it through run_isolated().
void ask_driver(DriverAnswers& answers, bool launches);

}  // namespace gpustack
