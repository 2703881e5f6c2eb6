#pragma once

// Which of the packages in a requirements file a project lacks. `init` brings them in, and `lock` warns of
// them.

#include "project/pyproject/workspace.h"
#include "project/requirements/requirements_file.h"

namespace gpustack {

/// The requirements that people wrote for a folder.
struct WrittenRequirements {
  fs::path file;
  RequirementsFile content;
};

/// Its requirements.txt, or the requirements.in from which that was compiled. Nothing where there is none,
/// where it is an export of the project, and where the project's build backend reads it.
std::optional<WrittenRequirements> find_written_requirements(const Workspace& workspace);

/// Whether the root's dynamic requirements come from this file.
bool backend_reads(const LocalProject& root, const fs::path& file);

/// What any list of any member asks of the package that this line means.
std::vector<Requirement> declared_for(const Workspace& workspace, const RequirementLine& line);
/// As `-e .` does.
bool names_a_member(const Workspace& workspace, const RequirementLine& line);

/// Its name, else its path or its address without secrets.
std::string describe(const RequirementLine& line, const fs::path& root);

}  // namespace gpustack
