#pragma once

#include "indexes/metadata/pep517_metadata.h"
#include "project/project.h"

namespace gpustack {

/// In a git source's metadata, `name @ index+URL` says that the repository takes a package from that index,
/// and `name @ ./PATH` that it is in the repository itself.
constexpr std::string_view index_source_prefix = "index+";

/// Gives a build backend what `uv lock` would give it in this project, which must outlive the scope.
BuildScope build_scope_of(const Project& project);

}  // namespace gpustack
