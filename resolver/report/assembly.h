#pragma once

#include <vector>

#include "resolver/search/search.h"
#include "resolver/solution.h"

namespace gpustack {

/// The picks as a lock stores them, without the project's own members and without notes.
Solution assemble_solution(const std::vector<Pick>& picks, const Universe& universe);

}  // namespace gpustack
