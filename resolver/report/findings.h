#pragma once

#include "resolver/resolve.h"
#include "resolver/search/search.h"

namespace gpustack {

/// Says which packages of a solution will run on the GPU, and names each that might be thought to and will
/// not. For a package under `frameworks`, some of that is a refusal.
std::variant<Findings, Impasse> gather_findings(const std::vector<Pick>& picks, Universe& universe);

}  // namespace gpustack
