#pragma once

#include "resolver/candidates/package.h"

namespace gpustack {

/// Whether a build that has its metadata is compiled against torch.
bool is_torch_extension(const Candidate& candidate, const Build& build);

/// What ties an extension to the torch that it was made for, beyond its requirements as they are in force.
std::vector<Need> torch_ties(const Request& request, const Target& target, const Package& package,
                             const Candidate& candidate, const Build& build);

/// The user has it from elsewhere, as from a container.
bool is_torch_left_out(const Request& request, const Target& target);

}  // namespace gpustack
