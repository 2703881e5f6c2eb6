#pragma once

#include <variant>

#include "resolver/search/search.h"

namespace gpustack {

using Found = std::variant<std::vector<Pick>, Conflict>;

/// The request with the packages for which the default index fell short in this search, and for which a
/// vendor may not. Nothing when there is no more to ask.
std::optional<Request> turn_to_fall_backs(const Found& found, Universe& universe);

}  // namespace gpustack
