#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "platforms/cuda.h"
#include "specs/file_name.h"
#include "specs/marker.h"

namespace gpustack {

/// A kind of machine as Python packaging sees it, with no GPU.
struct Platform {
  /// As in `sys_platform`: "linux", "darwin" or "win32".
  std::string system = "linux";
  /// As in `platform_machine`.
  std::string cpu;
  /// Two or three numbers, of CPython.
  Version python;
  MajorMinor glibc;
  /// As in `platform_release` and `platform_version`. Empty unless a marker has asked for more.
  std::string kernel_release;
  std::string kernel_version;

  /// Such as "macOS arm64".
  std::string name() const;
  /// The Python's first two numbers.
  MajorMinor python_version() const;
  MarkerEnvironment marker_environment() const;
  /// True on this OS, CPU and Python version.
  Marker marker() const;
  /// Whether `condition` holds on some machine that marker() is true on.
  bool may_meet(const Marker& condition) const;
  /// This platform with a kernel, made up from the words of `condition`, on which that holds, if any does.
  std::optional<Platform> with_kernel_for(const Marker& condition) const;
};

/// The wheel tags that a platform accepts.
class WheelTags {
 public:
  explicit WheelTags(const Platform& platform);

  /// Higher is better, in the order that uv prefers. Nothing when the wheel does not suit the platform.
  std::optional<int> priority(const WheelName& wheel) const;

  /// False for a file that is no wheel.
  bool suit(std::string_view file_name) const;
  /// Whatever its system and CPU.
  bool suit_python(const WheelName& wheel) const { return interpreter_rank(wheel) > 0; }
  /// A quick look at a wheel's file name, which rules out most of those for other systems and CPUs.
  bool may_suit(std::string_view file_name) const;

  /// Ordered from the farthest miss to the nearest.
  enum class Mismatch { platform, python, glibc };
  /// Why priority() gave nothing.
  Mismatch mismatch(const WheelName& wheel) const;
  /// The oldest glibc, from the platform's own on, with which the wheel suits its system and CPU.
  std::optional<MajorMinor> least_glibc(const WheelName& wheel) const;

 private:
  // Ranks are positive, and higher is better. Zero is "does not suit".
  int interpreter_rank(const WheelName& wheel) const;
  int interpreter_rank(std::string_view python_tag, std::string_view abi_tag) const;
  int platform_rank(std::string_view tag, int glibc_minor) const;

  std::string system_;
  /// As tags spell it, after an underscore.
  std::string cpu_suffix_;
  int python_minor_ = 0;
  int glibc_minor_ = 0;
};

}  // namespace gpustack
