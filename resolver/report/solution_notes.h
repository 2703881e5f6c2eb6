#pragma once

#include <variant>
#include <vector>

#include "resolver/impasse.h"
#include "resolver/search/search.h"
#include "resolver/solution.h"

namespace gpustack {

/// What the user should hear about these picks. It refuses when the GPU rules hold a package that they named
/// back by more than a year, since such a stack is rarely what they meant.
std::variant<std::vector<Note>, Impasse> solution_notes(const std::vector<Pick>& picks, Universe& universe);

}  // namespace gpustack
