#pragma once

namespace gpustack {

/// Has the next 32 MiB of the heap come in huge pages, where the kernel has any that small. Without this,
/// page faults make a warm lock that backtracks, such as Airflow's, a fifth slower.
void prefer_huge_pages();

}  // namespace gpustack
