#pragma once

#include <optional>
#include <vector>

#include "recipes/build/build_request.h"
#include "system/http/client.h"

namespace gpustack {

/// Caches the first wheel in these folders that is this build and passes inspection. A wheel of the right
/// name and version that does not earns a warning.
std::optional<fs::path> adopt_shared_wheel(const BuildRequest& request, const std::vector<fs::path>& folders,
                                           Reporter& reporter);

/// Fills `folder` with the source and the wheels of the build tools, for a build with no network.
void gather_build_inputs(const BuildRequest& request, const fs::path& folder, HttpClient& http,
                         Reporter& reporter);

}  // namespace gpustack
