#include "runtime/witness/observation.h"

#include <cstring>

#include "base/fs.h"
#include "base/text.h"

namespace gpustack {
namespace {

/// The loader leaves `$ORIGIN/..` as it stands.
std::string without_dots(std::string_view path) { return fs::path(path).lexically_normal(); }

void add_count(std::string_view name, std::uint64_t count, Observation& observation) {
  const std::vector<std::string_view> fields = split(name, '\0');
  const std::string_view kind = fields.front();
  if (kind == "loaded" && fields.size() == 2) {
    observation.loaded[without_dots(fields[1])] += count;
  } else if (kind == "busy" && fields.size() == 2) {
    observation.busy_nanoseconds[std::string(fields[1])] += count;
  } else if ((kind == "failed" || kind == "sought") && fields.size() == 3) {
    (kind == "failed" ? observation.failed : observation.sought)
        .push_back({without_dots(fields[1]), std::string(fields[2]), count});
  } else if (kind == "launched" && fields.size() >= 3) {
    observation.launches.push_back({std::string(fields[1]), without_dots(fields[2]),
                                    transformed(std::vector(fields.begin() + 3, fields.end()), without_dots),
                                    count});
  }
}

}  // namespace

Observation parse_tally(std::string_view bytes) {
  constexpr std::size_t counters_start = offsetof(WitnessTally, counters);
  constexpr std::size_t text_start = offsetof(WitnessTally, text);
  Observation observation;
  if (bytes.size() < text_start) return observation;
  std::memcpy(&observation.totals, bytes.data(), sizeof observation.totals);
  const std::string_view text = bytes.substr(text_start);
  // Names do not overlap.
  std::size_t room = text.size();
  for (std::size_t at = counters_start; at < text_start; at += sizeof(WitnessCounter)) {
    WitnessCounter counter{};
    std::memcpy(&counter, bytes.data() + at, sizeof counter);
    if (counter.count == 0 || counter.name_size == 0 || counter.name_size > room ||
        counter.name_start > text.size())
      continue;
    room -= counter.name_size;
    add_count(text.substr(counter.name_start, counter.name_size - 1), counter.count, observation);
  }
  return observation;
}

}  // namespace gpustack
