#pragma once

#include "indexes/metadata/pep517_metadata.h"
#include "project/project.h"

namespace gpustack {

/// Gives a build backend what `uv lock` would give it in this project, which must outlive the scope.
BuildScope build_scope_of(const Project& project);

}  // namespace gpustack
