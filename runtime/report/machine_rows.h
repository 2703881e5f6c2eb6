#pragma once

#include "runtime/report/report.h"

namespace gpustack {

/// The first layer: a row for the driver and one for each GPU. `cuda_major` is what the lock is built for.
std::vector<CheckRow> machine_rows(const Machine& machine, std::optional<int> cuda_major);

}  // namespace gpustack
