#pragma once

// What `lock` says of a whole lock, beside the resolver's notes on each stack.

#include "base/reporter.h"
#include "workflows/lock/sources.h"

namespace gpustack {

/// Each note once, with its targets where they are not all.
void report_notes(const std::vector<Request>& requests, const std::vector<Solution>& solutions,
                  Reporter& reporter);

void report_shared_cuda(const std::vector<Target>& targets, Reporter& reporter);

/// A first lock keeps uv.lock's release wherever it runs, though another may suit the target's CUDA better.
void note_adopted_cuda(const Request& request, Solution& solution);

void report_gpu_sections(const Project& project, const Lock& lock, Reporter& reporter);

/// The container's host, or a laptop, may look the same to uv. A marker shows that the user knows.
void report_new_bases(const Project& project, const Lock& lock, Reporter& reporter);

/// A name that matches nothing is most likely misspelt.
void report_idle_names(const Project& project, const Upgrades& upgrades, const Lock& lock,
                       Reporter& reporter);

void report_nameless_links(const Lock& lock, Reporter& reporter);

}  // namespace gpustack
