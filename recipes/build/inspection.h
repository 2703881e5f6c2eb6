#pragma once

#include <filesystem>
#include <variant>

#include "recipes/build/build_request.h"

namespace gpustack {

/// The wheel's facts when it is what the lock promised. Otherwise a Refusal whose message follows "it".
std::variant<WheelFacts, Refusal> inspect_built_wheel(const std::filesystem::path& wheel,
                                                      const BuildRequest& request);

}  // namespace gpustack
