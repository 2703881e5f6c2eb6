#pragma once

#include "base/reporter.h"
#include "project/requirements/unlocked.h"

namespace gpustack {

/// Finds the name of a bare address or folder, which only its build backend knows.
using SourceNamer = std::function<std::string(const RequirementLine&)>;

/// The text of the root's pyproject.toml, with what the file says and the workspace does not. It changes no
/// byte that was there. `new_project` is the `[project]` table to add if there is none.
std::string with_requirements(const Workspace& workspace, const std::string& new_project,
                              const WrittenRequirements& written, const SourceNamer& namer,
                              Reporter& reporter);

}  // namespace gpustack
