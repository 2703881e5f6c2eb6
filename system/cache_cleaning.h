#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpustack {

struct CacheCleaning {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  /// Work folders that were left, because a build is running in them.
  std::vector<std::string> busy;
};

enum class BuiltWheels { kept, removed };

/// Empties the cache, and removes the temporary folders that killed runs have left. Only what gpustack makes
/// is removed, so a cache folder that is shared with other files is safe.
CacheCleaning clean_cache(BuiltWheels built_wheels);

}  // namespace gpustack
