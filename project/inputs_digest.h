#pragma once

#include <string>

#include "project/project.h"

namespace gpustack {

/// A digest of what the project's committed files ask for. Comments, layout, the project's own name and
/// version, its place on disk, and this machine's variables and mirrors do not count.
std::string digest_inputs(const Project& project, int format_version);

}  // namespace gpustack
