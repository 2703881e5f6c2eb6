#pragma once

#include <variant>

#include "resolver/search/search.h"

namespace gpustack {

using Found = std::variant<std::vector<Pick>, Conflict>;

/// Whether a vendor has yet to be asked for a package that proved a placeholder. To search on would only
/// lead to older releases.
bool has_met_new_placeholder(const Universe& universe);

/// The request with the packages for which the default index fell short in this search, and for which a
/// vendor may not. Nothing when there is no more to ask.
std::optional<Request> turn_to_fall_backs(const Found& found, Universe& universe);

}  // namespace gpustack
