#pragma once

#include <cstdint>
#include <string_view>

#include "base/toml/value.h"
#include "resolver/catalog.h"

namespace gpustack {

enum class TimeZone { utc, local };

/// A value of `exclude-newer` in seconds since 1970: a timestamp, the end of a date in `zone`, or a duration
/// ("2 weeks", "P14D") before `now`. Anything else is an Error.
std::int64_t parse_exclude_newer(std::string_view text, TimeZone zone, std::int64_t now);

/// The same as uv reads it: in this machine's time zone, and with `false` for none.
DateLimits::Limit parse_uv_exclude_newer(std::string_view text);
/// The `exclude-newer` and `exclude-newer-package` of uv's settings, or of one index.
DateLimits read_date_limits(const TomlValue& table);

}  // namespace gpustack
