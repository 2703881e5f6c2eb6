#include "base/dates.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "base/lists.h"

namespace gpustack {
namespace {

bool take_one_of(std::string_view& text, std::string_view letters) {
  const bool found = !text.empty() && contains(letters, text.front());
  if (found) text.remove_prefix(1);
  return found;
}

/// Takes up to `width` digits. Gives -1 when there is none.
int take_field(std::string_view& text, std::size_t width) {
  int number = -1;
  for (; width > 0 && !text.empty() && text[0] >= '0' && text[0] <= '9'; --width, text.remove_prefix(1))
    number = std::max(number, 0) * 10 + (text[0] - '0');
  return number;
}

int take_field_after(std::string_view separators, std::string_view& text) {
  return take_one_of(text, separators) ? take_field(text, 2) : -1;
}

}  // namespace

std::optional<IsoDate> parse_iso_date(std::string_view text) {
  const int year = text.find('-') == 4 ? take_field(text, 4) : -1;
  const int month = take_field_after("-", text);
  const int day = take_field_after("-", text);
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (year < 0 || !date.ok()) return std::nullopt;
  IsoDate parsed{.moment = std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count()};
  if (text.empty()) return parsed;

  const int hour = take_field_after("Tt ", text);
  const int minute = take_field_after(":", text);
  const int second = text.starts_with(':') ? take_field_after(":", text) : 0;
  if (std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 60) return std::nullopt;
  if (take_one_of(text, ".")) {
    while (take_field(text, 9) >= 0) continue;
  }
  parsed.moment += (hour * 60 + minute) * 60 + second;
  parsed.has_time = true;
  parsed.has_zone = !text.empty();
  if (text.empty() || text == "Z" || text == "z") return parsed;

  const int sign = text.starts_with('+') ? -1 : 1;
  const int zone_hours = take_field_after("+-", text);
  take_one_of(text, ":");
  parsed.moment += sign * (zone_hours * 60 + std::max(0, take_field(text, 2))) * 60;
  return zone_hours >= 0 && text.empty() ? std::optional(parsed) : std::nullopt;
}

std::optional<std::int64_t> parse_http_date(std::string_view text) {
  std::tm time{};
  if (::strptime(std::string(text).c_str(), "%a, %d %b %Y %H:%M:%S", &time) == nullptr) return std::nullopt;
  return ::timegm(&time);
}

std::string format_timestamp(std::int64_t moment) {
  const std::time_t time = moment;
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&time, &parts))};
}

std::string duration_in_words(std::chrono::steady_clock::duration time) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(time).count();
  return seconds < 60 ? fmt::format("{}s", seconds) : fmt::format("{}m {:02}s", seconds / 60, seconds % 60);
}

}  // namespace gpustack
