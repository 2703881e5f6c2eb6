#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpustack {

/// "Sun, 06 Nov 1994 08:49:37 GMT" as seconds since 1970.
std::optional<std::int64_t> parse_http_date(std::string_view text);

}  // namespace gpustack
