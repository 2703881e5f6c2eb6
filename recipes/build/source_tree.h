#pragma once

#include <map>
#include <string>

#include "recipes/build/wheel_cache.h"
#include "specs/metadata.h"

namespace gpustack {

/// The files of a project that uv can lock anywhere, and whose backend hands over the cached wheel.
std::map<std::string, std::string> cached_wheel_source_tree(const BuildIdentity& identity,
                                                            const Metadata& metadata);

}  // namespace gpustack
