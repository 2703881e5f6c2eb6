#pragma once

#include <filesystem>
#include <string>

namespace gpustack {

/// Where uv finds the packages that a build backend needs.
struct BuildScope {
  /// uv runs here, and so reads this project's settings. Empty for the current folder.
  std::filesystem::path directory;
  /// A default index that only gpu-stack.toml names, with its credentials. Empty to leave it to uv.
  std::string default_index;
};

}  // namespace gpustack
