#pragma once

#include "workflows/lock/stacks.h"
#include "workflows/lock/tried_cures.h"

namespace gpustack {

enum class CuresWanted { to_show, to_apply };

/// Solves with the leads of a refusal, and with those of the refusals behind it. For a cure `to_apply`, a
/// fault of the network is thrown, since it must not decide which one that is.
CureSearch search_cures(const Project& project, const NoStack& refused, SolveOptions options,
                        CuresWanted wanted, IndexCatalog& catalog, HttpClient& http, Reporter& reporter);

}  // namespace gpustack
