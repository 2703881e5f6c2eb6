#pragma once

#include <cstdint>
#include <string_view>

namespace gpustack {

enum class TimeZone { utc, local };

/// A value of `exclude-newer` in seconds since 1970: a timestamp, the end of a date in `zone`, or a duration
/// ("2 weeks", "P14D") before `now`. Anything else is an Error.
std::int64_t parse_exclude_newer(std::string_view text, TimeZone zone, std::int64_t now);

}  // namespace gpustack
