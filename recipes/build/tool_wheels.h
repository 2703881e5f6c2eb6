#pragma once

#include <string>
#include <vector>

#include "recipes/build/build_request.h"
#include "system/http/client.h"
#include "system/process/process.h"

namespace gpustack {

/// uv, set to use these indexes. The project's constraints are not for build tools.
Process uv_with_indexes(const ToolIndexes& indexes, std::vector<std::string> arguments);

/// Downloads the wheels of some build tools, and of all that they need, for any platform. `subject` is what
/// they build. Returns the files.
std::vector<fs::path> download_build_tools(const std::string& subject,
                                           const std::vector<std::string>& requirements,
                                           const ToolIndexes& indexes, const Platform& platform,
                                           const fs::path& folder, HttpClient& http);

}  // namespace gpustack
