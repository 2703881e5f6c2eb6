#include "system/http/date.h"

#include <ctime>
#include <string>

namespace gpustack {

std::optional<std::int64_t> parse_http_date(std::string_view text) {
  std::tm time{};
  if (::strptime(std::string(text).c_str(), "%a, %d %b %Y %H:%M:%S", &time) == nullptr) return std::nullopt;
  return ::timegm(&time);
}

}  // namespace gpustack
