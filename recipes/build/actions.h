#pragma once

#include "recipes/build/build_log.h"
#include "recipes/build/plan.h"
#include "system/http/client.h"

namespace gpustack {

/// Returns the exit status of the program that it ran, or zero. Any other fault is an Error.
int perform_step(const BuildStep& step, HttpClient& http, BuildLog& log);

/// The Error for a step that returned `status`.
Error step_failure(const std::string& what, int status, const BuildLog& log);

}  // namespace gpustack
