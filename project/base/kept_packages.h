#pragma once

#include "resolver/request.h"

namespace gpustack {

/// Makes each package that the targets keep from their base the only candidate of its name. A source of the
/// user's own takes its place, so those must be in the request already.
void add_kept_packages(Request& request);

}  // namespace gpustack
