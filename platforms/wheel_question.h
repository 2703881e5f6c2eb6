#pragma once

#include <vector>

#include "platforms/target.h"
#include "platforms/wheel_facts.h"

namespace gpustack {

/// One thing that reading a wheel can tell.
struct WheelQuestion {
  enum class Kind { facts, members, exports };

  Kind kind = Kind::facts;
  ReadDepth depth = ReadDepth::full;
  /// If a quick read shows it to fit these, a full one will be wanted too. With none, it will not.
  std::vector<Target> goes_on_for;

  /// Whether it may take reading all of a wheel of this size, and that is long enough to put off.
  bool is_large(std::uint64_t size) const {
    constexpr std::uint64_t smallest_large_wheel = 24'000'000;
    return kind == Kind::facts && size >= smallest_large_wheel &&
           (depth == ReadDepth::full || !goes_on_for.empty());
  }
};

}  // namespace gpustack
