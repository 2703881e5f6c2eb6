#pragma once

#include <vector>

#include "workflows/inspect/inspect.h"

namespace gpustack {

/// One row for each compute capability among the known machines with the wheel's CPU. None for a wheel
/// without compiled kernels. `cuda` chooses among alternative libraries.
std::vector<GpuSupport> gpu_support(const WheelFacts& facts, MajorMinor cuda);

/// Fills in the misfit and the notes for `inspection.target`.
void judge_for_target(Inspection& inspection);

}  // namespace gpustack
