#include "project/settings/exclude_newer.h"

#include <array>
#include <chrono>
#include <ctime>

#include "base/error.h"
#include "base/text.h"

namespace gpustack {
namespace {

constexpr std::int64_t minute_seconds = 60;
constexpr std::int64_t hour_seconds = 60 * minute_seconds;
constexpr std::int64_t day_seconds = 24 * hour_seconds;

std::string_view take_any_of(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

/// Takes `separator` and exactly `width` digits, or gives -1 and takes nothing.
int take_field(std::string_view& text, std::string_view separator, std::size_t width) {
  if (!text.starts_with(separator) || text.size() < separator.size() + width) return -1;
  const auto number = parse_number(text.substr(separator.size(), width));
  if (!number) return -1;
  text.remove_prefix(separator.size() + width);
  return static_cast<int>(*number);
}

/// The seconds from midnight UTC to a time of day such as "t10:30:00.5+01:00".
std::optional<std::int64_t> parse_time_of_day(std::string_view text) {
  const int hour = take_field(text, text.starts_with(' ') ? " " : "t", 2);
  const int minute = take_field(text, ":", 2);
  const int second = std::max(0, take_field(text, ":", 2));
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second > 60) return std::nullopt;
  if (text.starts_with('.')) take_any_of(text, ".0123456789");
  const std::int64_t time = hour * hour_seconds + minute * minute_seconds + second;
  if (text == "z") return time;

  const bool is_ahead = text.starts_with('+');
  const int zone_hours = take_field(text, is_ahead ? "+" : "-", 2);
  const int zone_minutes = std::max(0, take_field(text, text.starts_with(':') ? ":" : "", 2));
  if (zone_hours < 0 || !text.empty()) return std::nullopt;
  return time + (is_ahead ? -1 : 1) * (zone_hours * hour_seconds + zone_minutes * minute_seconds);
}

std::optional<std::int64_t> parse_moment(std::string_view text, TimeZone zone) {
  const int year = take_field(text, "", 4);
  const int month = take_field(text, "-", 2);
  const int day = take_field(text, "-", 2);
  if (year < 0 || month < 0 || day < 0 || !(std::chrono::year(year) / month / day).ok()) return std::nullopt;
  std::tm midnight{.tm_mday = day, .tm_mon = month - 1, .tm_year = year - 1900, .tm_isdst = -1};
  if (text.empty()) {
    ++midnight.tm_mday;
    return zone == TimeZone::local ? std::mktime(&midnight) : timegm(&midnight);
  }
  const auto time = parse_time_of_day(text);
  return time ? std::optional(timegm(&midnight) + *time) : std::nullopt;
}

std::optional<std::int64_t> unit_seconds(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> units = {{
      {"w wk wks week weeks", 7 * day_seconds},
      {"d day days", day_seconds},
      {"h hr hrs hour hours", hour_seconds},
      {"m min mins minute minutes", minute_seconds},
      {"s sec secs second seconds", 1},
  }};
  for (const auto& [names, seconds] : units) {
    if (contains(split(names, ' '), unit)) return seconds;
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_duration(std::string spelling) {
  if (spelling.starts_with('-')) spelling.erase(0, 1);
  if (spelling.starts_with('p')) {
    // In ISO 8601, an M before the T means months, which have no fixed length.
    if (spelling.find('m') < spelling.find('t')) return std::nullopt;
    spelling = replace_all(spelling.substr(1), "t", " ");
  }
  std::string_view text = spelling;
  if (text.ends_with(" ago")) text.remove_suffix(4);
  std::int64_t total = 0;
  do {
    take_any_of(text, " ,");
    const auto count = parse_number(take_any_of(text, "0123456789"));
    take_any_of(text, " ");
    const auto seconds = unit_seconds(take_any_of(text, "abcdefghijklmnopqrstuvwxyz"));
    if (!count || *count > 100'000'000 || !seconds) return std::nullopt;
    total += static_cast<std::int64_t>(*count) * *seconds;
  } while (!text.empty());
  return total;
}

}  // namespace

std::int64_t parse_exclude_newer(std::string_view text, TimeZone zone, std::int64_t now) {
  const std::string lowered = lower(trim(text));
  if (const auto moment = parse_moment(lowered, zone)) return *moment;
  if (const auto duration = parse_duration(lowered)) return now - *duration;
  throw Error(fmt::format("`{}` is not a date, a timestamp or a duration", text),
              {R"(write it as "2026-12-01", "2026-12-01T09:30:00Z" or "2 weeks")"});
}

}  // namespace gpustack
