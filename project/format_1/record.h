#pragma once

// Reads a pyproject.toml of format 1, which nothing writes any more. Its [tool.gpu-stack] table has a
// fingerprint of each entry that gpustack wrote, and the text of each one that it replaced.

#include <optional>
#include <string>
#include <string_view>

#include "base/toml/value.h"

namespace gpustack {

bool has_format_1_record(const TomlValue& pyproject);

/// The text without gpustack's entries, and with all that they replaced. `root` is the parsed text.
std::string without_format_1_entries(std::string_view text, const TomlValue& root);

/// That text as the lock's digest saw it.
TomlValue as_format_1_digests_it(std::string_view restored_text);

/// How a pyproject.toml departs from what was written with this stamp, if it does.
std::optional<std::string> find_format_1_drift(const TomlValue& pyproject, std::string_view stamp);

}  // namespace gpustack
