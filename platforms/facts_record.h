#pragma once

#include <string>
#include <string_view>

#include "base/toml/value.h"
#include "platforms/wheel_facts.h"

namespace gpustack {

/// Facts that were read from a wheel, as a TOML inline table on one line. The cache, the shipped facts and
/// a base's inventory hold this form.
std::string facts_record(const WheelFacts& facts);

/// Other keys are ignored. A damaged record is an Error.
WheelFacts parse_facts_record(std::string_view record);
WheelFacts read_facts_record(const TomlValue& table);

}  // namespace gpustack
