#pragma once

#include <optional>
#include <string_view>

#include "base/toml/value.h"

namespace gpustack {

/// Reads the plain TOML that programs write, several times faster than parse_toml: bare keys, strings without
/// escapes, natural numbers, booleans, lists and tables. It records no byte offsets. Any other text, valid or
/// not, gives nothing, and is for parse_toml to judge.
std::optional<TomlValue> parse_plain_toml(std::string_view text, std::string_view file);

}  // namespace gpustack
