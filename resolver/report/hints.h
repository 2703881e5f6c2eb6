#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resolver/report/explanation.h"

namespace gpustack {

/// What the user could change to get past an explained conflict, each with the line that does it. It may
/// fetch and read a few more builds to find the nearest that fits; a fault in doing so only costs a hint.
std::vector<std::string> find_hints(const Explanation& explanation, Universe& universe);

/// For the first of these candidates that fails only because the driver is too old for its PTX.
std::optional<std::string> suggest_driver(const Package& package, const std::vector<std::size_t>& rejected,
                                          const Universe& universe);

/// What advice.toml offers for a package that has no file worth having.
std::vector<std::string> advice_hints(const std::string& package);
std::string how_to_accept_old(const Choice& choice);

}  // namespace gpustack
