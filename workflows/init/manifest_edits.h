#pragma once

// The text of gpu-stack.toml. An edit keeps the comments, and what each other target means.

#include "workflows/init/new_target.h"

namespace gpustack {

/// In the short form, unless `is_named`.
std::string new_manifest(const std::vector<NewTarget>& targets, bool is_named,
                         const std::vector<std::string>& frameworks);

/// They get `frameworks` besides the manifest's top-level ones.
std::string with_new_targets(const std::string& manifest, const std::vector<NewTarget>& targets,
                             const std::vector<std::string>& frameworks);

/// Sets these keys for one target.
std::string with_settings(const std::string& manifest, const std::string& target,
                          const TargetSettings& settings);

}  // namespace gpustack
