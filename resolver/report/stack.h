#pragma once

#include <functional>

#include "resolver/search/search.h"

namespace gpustack {

// Questions about a whole solution.

bool is_named_by_user(const Pick& pick);
const Pick* find_pick(const std::vector<Pick>& picks, const std::string& name);

/// All that a pick requires, directly or by way of the picks that `passes_on` accepts.
std::vector<const Pick*> required_by(const Pick& top, const std::vector<Pick>& picks,
                                     const std::function<bool(const Pick&)>& passes_on);

/// A table names it, or it is a GPU build, or it has CUDA sources.
bool is_gpu_package(const Pick& pick);
/// It is one, or requires one.
bool reaches_gpu(const Pick& pick, const std::vector<Pick>& picks);

/// Under some extra it requires a GPU package that is there anyway, as transformers does torch.
bool works_with_a_gpu_package(const Pick& pick, const std::vector<Pick>& picks);

/// The extra of a package that no table names which brings the GPU, unless one is in force. One that names
/// the target's CUDA always counts, and any other only for a package that has no GPU without it.
std::optional<std::string> find_gpu_extra(const Pick& pick, const std::vector<Pick>& picks,
                                          const Target& target);

/// The request with what a solution shows the listed packages to need: an extra, or a reading of their
/// requirements. Nothing when there is no more to add.
std::optional<Request> take_second_look(const std::vector<Pick>& picks, const Target& target,
                                        const Request& request);

}  // namespace gpustack
