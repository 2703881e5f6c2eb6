#pragma once

#include "base/reporter.h"
#include "project/manifest.h"
#include "workflows/init/new_target.h"

namespace gpustack {

/// Looks at the new targets that uv cannot tell from another. One gets a `marker` where its kernel gives a
/// safe one, and the user is told of the rest. `manifest` is what `text` says. Returns the text.
std::string tell_apart(std::string text, Manifest manifest, const fs::path& root,
                       const std::vector<NewTarget>& targets, Reporter& reporter);

}  // namespace gpustack
