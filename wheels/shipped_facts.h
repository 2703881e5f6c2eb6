#pragma once

#include <optional>
#include <string_view>

#include "platforms/torch_symbols.h"
#include "platforms/wheel_facts.h"

namespace gpustack {

/// The full facts of this wheel of a (normalized) package, if they ship with gpustack.
/// GPU_STACK_SHIPPED_FACTS=off turns them off.
std::optional<WheelFacts> find_shipped_facts(std::string_view package, std::string_view sha256);

/// What a series of torch exports, if that ships with gpustack.
std::optional<TorchExports> find_shipped_exports(MajorMinor series);

}  // namespace gpustack
