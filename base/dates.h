#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpustack {

// Moments are seconds since 1970.

struct IsoDate {
  /// A date alone stands for its start, and a time with no zone for UTC.
  std::int64_t moment = 0;
  bool has_time = false;
  bool has_zone = false;
};

/// "2026-01-21", "2026-01-21T19:02:02.5Z" or "2026-01-21 19:02+01:00". Fractions of a second are dropped.
std::optional<IsoDate> parse_iso_date(std::string_view text);
/// "Sun, 06 Nov 1994 08:49:37 GMT".
std::optional<std::int64_t> parse_http_date(std::string_view text);
/// "2026-01-21T19:02:02Z".
std::string format_timestamp(std::int64_t moment);
/// "9s", "12m 03s".
std::string duration_in_words(std::chrono::steady_clock::duration time);

}  // namespace gpustack
