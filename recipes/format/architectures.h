#pragma once

#include <string>
#include <variant>
#include <vector>

#include "platforms/target.h"
#include "recipes/format/recipe.h"

namespace gpustack {

/// The machine code to build for these targets with this CUDA, sorted, or why there is none.
std::variant<std::vector<Architecture>, Refusal> choose_architectures(const ArchitectureRule& rule,
                                                                      const std::vector<Target>& targets,
                                                                      MajorMinor cuda);

/// The first CUDA whose compiler knows all of this code.
MajorMinor first_cuda_for(const std::vector<Architecture>& code);

/// The value of `{architectures}`.
std::string architecture_setting(const ArchitectureRule& rule, const std::vector<Architecture>& code);

}  // namespace gpustack
