#pragma once

#include <variant>

#include "recipes/build/build_request.h"
#include "system/http/client.h"

namespace gpustack {

/// Builds, inspects and caches the wheel, and returns its path in the cache. It goes on where an earlier try
/// stopped, and waits for other builds on this machine and for the same one on any. A step that fails is an
/// Error, and a wheel that does not pass is a Refusal. The caller has checked the prerequisites.
std::variant<fs::path, Refusal> build_wheel(const BuildRequest& request, bool starts_over, HttpClient& http,
                                            Reporter& reporter);

}  // namespace gpustack
