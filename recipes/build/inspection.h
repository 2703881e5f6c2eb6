#pragma once

#include <variant>

#include "recipes/build/build_request.h"

namespace gpustack {

struct AcceptedWheel {
  WheelFacts facts;
  /// Why it has no GPU code, if it has none. It follows the package's name.
  std::string remark;
};

/// Whether the wheel is what the lock promised. A Refusal's message follows "it".
std::variant<AcceptedWheel, Refusal> inspect_built_wheel(const fs::path& wheel, const BuildRequest& request);

}  // namespace gpustack
