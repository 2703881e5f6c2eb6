#pragma once

#include <variant>

#include "recipes/build/build_request.h"

namespace gpustack {

/// The wheel's facts when it is what the lock promised. Otherwise a Refusal whose message follows "it".
std::variant<WheelFacts, Refusal> inspect_built_wheel(const fs::path& wheel, const BuildRequest& request);

}  // namespace gpustack
