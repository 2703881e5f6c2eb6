#pragma once

#include <map>
#include <string>

#include "recipes/build/wheel_cache.h"
#include "specs/metadata.h"

namespace gpustack {

/// The rest of a `[project]` table after its name and version, and the table of its extras.
std::string dependency_tables(const Metadata& metadata);

/// The committed source tree that stands for a locked recipe, by path below its own folder. uv can lock it
/// anywhere. Its backend hands uv the cached wheel, or says to run `gpustack sync`. Its pyproject.toml
/// changes with all that the build depends on, which makes uv reinstall. It holds no local path.
std::map<std::string, std::string> cached_wheel_source_tree(const BuildIdentity& identity,
                                                            const Metadata& metadata);

}  // namespace gpustack
