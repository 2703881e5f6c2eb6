#pragma once

#include "base/reporter.h"
#include "project/manifest.h"
#include "project/settings/uv_settings.h"

namespace gpustack {

/// The text of pyproject.toml with these requirements files brought in, or with none named, the one that
/// people wrote for `root`. Nothing if that changes nothing. It writes no file.
std::optional<std::string> bring_requirements(const fs::path& root, Manifest manifest,
                                              const std::vector<std::string>& files, NetworkFlags network,
                                              Reporter& reporter);

}  // namespace gpustack
