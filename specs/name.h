#pragma once

#include <string>
#include <string_view>

namespace gpustack {

/// PEP 503: lower case, with each run of `-_.` as one dash. Extras and groups follow the same rule.
std::string normalize_name(std::string_view name);
bool is_valid_name(std::string_view name);
/// The normalized name that a requirement starts with, whether or not the rest can be read.
inline std::string required_name(std::string_view requirement) {
  return normalize_name(requirement.substr(0, requirement.find_first_of(" <>=!~;@[(")));
}

}  // namespace gpustack
