#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/witness/tally.h"

namespace gpustack {

/// A tally, read. tally.h explains the parts. Paths have no `.` or `..` parts.
struct Observation {
  struct Launches {
    std::string gpu;
    std::string script;
    std::vector<std::string> files;
    std::uint64_t count = 0;
  };
  struct Lookup {
    std::string file;
    std::string library;
    std::uint64_t count = 0;
  };

  WitnessTotals totals{};
  /// How often each file was loaded.
  std::map<std::string, std::uint64_t> loaded;
  std::vector<Lookup> failed;
  std::vector<Lookup> sought;
  std::vector<Launches> launches;
  std::map<std::string, std::uint64_t> busy_nanoseconds;
};

/// The watched programs could write anything there. What cannot be understood is left out.
Observation parse_tally(std::string_view bytes);

}  // namespace gpustack
