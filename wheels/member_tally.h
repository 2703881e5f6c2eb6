#pragma once

#include <cstdint>
#include <string_view>

#include "platforms/wheel_facts.h"

namespace gpustack {

/// Is told of each member of a wheel or an sdist, and sums them up.
class MemberTally {
 public:
  void add(std::string_view path, std::uint64_t size);
  FileSurvey survey() const;

  /// False for tests, examples and the like.
  static bool is_built(std::string_view path);

 private:
  std::uint64_t cuda_sources_ = 0;
  std::uint64_t content_size_ = 0;
};

}  // namespace gpustack
