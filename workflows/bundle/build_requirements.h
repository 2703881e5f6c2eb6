#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "recipes/build/build_request.h"

namespace gpustack {

/// What building a source tree, or the one in an archive, must install first. This runs its build backend.
/// Where that fails, it warns and gives what pyproject.toml declares.
std::vector<std::string> build_requirements(const std::string& name, const std::filesystem::path& source,
                                            const std::string& subdirectory, const ToolIndexes& indexes,
                                            Reporter& reporter);

}  // namespace gpustack
