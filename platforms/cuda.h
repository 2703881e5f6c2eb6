#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "specs/version.h"

namespace gpustack {

/// The major and minor number of a CUDA release, a compute capability, a Python or a glibc.
struct MajorMinor {
  int major = 0;
  int minor = 0;

  /// "13", "13.0" or "13.0.2".
  static std::optional<MajorMinor> parse(std::string_view text);
  std::string to_string() const;
  auto operator<=>(const MajorMinor&) const = default;
};

/// X.Y of a version.
MajorMinor series_of(const Version& version);

/// A CUDA release as people type it: "13", "13.0", "13.0.2", "cu130", "CUDA 13.0". A bare major
/// stands for its most used minor, so "12" is 12.8.
std::optional<MajorMinor> parse_cuda(std::string_view text);

/// The most used release of a major.
MajorMinor usual_cuda(int major);

/// The CUDA releases in cuda.toml, oldest first.
std::vector<MajorMinor> cuda_releases();
/// What a target gets when it names neither a CUDA nor a driver.
MajorMinor default_cuda();
/// The newest CUDA whose PTX this driver compiles, from a version such as "570.124.06" or "580". A driver
/// newer than the table gets the table's newest. Nothing for one older than the table, or for other text.
std::optional<MajorMinor> cuda_of_driver(std::string_view driver);
/// Whether the driver is newer than the table, and so may offer more than cuda_of_driver() says.
bool is_unlisted_driver(std::string_view driver);
/// The oldest driver branch that offers this CUDA, such as "580". Past the table, it is a lower bound.
std::string driver_for_cuda(MajorMinor cuda);
/// The CUDA release that writes this PTX version: 9.2 is 13.2.
std::optional<MajorMinor> cuda_of_ptx(MajorMinor ptx);

}  // namespace gpustack
