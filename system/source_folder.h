#pragma once

#include <vector>

#include "base/fs.h"

namespace gpustack {

/// The files of a source tree, by path below it, sorted, without what builds and editors leave behind.
std::vector<fs::path> source_folder_files(const fs::path& folder);

}  // namespace gpustack
