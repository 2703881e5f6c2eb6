#pragma once

#include <string>
#include <variant>
#include <vector>

#include "platforms/platform.h"
#include "project/project.h"
#include "resolver/catalog.h"

namespace gpustack {

/// The Linux wheel of the newest release that meets `requirement`, for the first of `platforms` that has one.
/// Failing that, the nearest miss for one of their CPUs. A name or version that no index has is an Error.
std::variant<PublishedFile, Refusal> find_published_wheel(Catalog& catalog, const IndexAccess& access,
                                                          const Requirement& requirement,
                                                          const std::vector<Platform>& platforms);

}  // namespace gpustack
