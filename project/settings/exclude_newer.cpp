#include "project/settings/exclude_newer.h"

#include <array>
#include <ctime>

#include "base/dates.h"
#include "base/error.h"
#include "base/text.h"
#include "specs/name.h"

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

std::optional<std::int64_t> parse_moment(std::string_view text, TimeZone zone) {
  const std::optional<IsoDate> date = parse_iso_date(text);
  if (!date || (date->has_time && !date->has_zone)) return std::nullopt;
  if (date->has_time) return date->moment;
  const std::time_t end_of_day = date->moment + day_seconds;
  if (zone == TimeZone::utc) return end_of_day;
  std::tm midnight{};
  ::gmtime_r(&end_of_day, &midnight);
  midnight.tm_isdst = -1;
  return std::mktime(&midnight);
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

DateLimits::Limit parse_uv_exclude_newer(std::string_view text) {
  if (text == "false") return std::nullopt;
  // uv takes a time with no zone for its date.
  if (const auto date = parse_iso_date(lower(text)); date && !date->has_zone) text = text.substr(0, 10);
  return parse_exclude_newer(text, TimeZone::local, std::time(nullptr));
}

DateLimits read_date_limits(const TomlValue& table) {
  const auto read = [](const TomlValue& value) {
    return located(value, [&] { return parse_uv_exclude_newer(value.text); });
  };
  DateLimits limits;
  if (const TomlValue* general = table.find("exclude-newer")) limits.general.emplace(read(*general));
  for (const TomlValue& entry : table.children_at("exclude-newer-package"))
    limits.by_package.try_emplace(normalize_name(entry.key), read(entry));
  return limits;
}

}  // namespace gpustack
