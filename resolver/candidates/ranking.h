#pragma once

#include "resolver/candidates/package.h"

namespace gpustack {

/// Orders `package.ranking` by the rules in docs/choosing.md. A build whose CUDA is not known yet ranks as
/// high as it could, so learning more only ever moves it down, and only the likely choice has to be read.
void rank_candidates(Package& package, const Request& request, const Target& target);

/// Whether this is what the old lock holds.
bool is_preferred(const Package& package, const Candidate& candidate);

/// Less is better: its index's place under `unsafe-first-match`, and whether `fork-strategy` avoids it.
std::pair<std::size_t, bool> setback_by_settings(const Package& package, const Candidate& candidate,
                                                 const Request& request);

}  // namespace gpustack
