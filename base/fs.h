#pragma once

#include <filesystem>

namespace gpustack {

namespace fs = std::filesystem;

}  // namespace gpustack
