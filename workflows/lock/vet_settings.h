#pragma once

// What uv would take, but would spoil a lock of gpustack's or be left out of it. Each is refused, or warned
// of, by name.

#include "base/reporter.h"
#include "project/project.h"

namespace gpustack {

/// Before any request. It also warns of the settings that gpustack does not know.
void vet_settings(const Project& project, Reporter& reporter);

/// Plain uv would replace an environment on this target's base, if the project pins another Python.
void warn_of_pin_against_base(const Project& project, const Target& target, Reporter& reporter);

/// An Error where `no-sources` would make uv pass over the source that gives a target its build.
void refuse_ignored_sources(const Project& project, const Lock& lock);

/// An Error if a build is to match a package that uv has from a generated tree, which `uv sync` would refuse.
void refuse_unmatchable_builds(const Project& project, const Lock& lock);

/// In words, where .python-version names a Python that no target has.
std::optional<std::string> find_stale_python_pin(const Project& project);

void warn_of_unread_dependencies(const Workspace& workspace, Reporter& reporter);

}  // namespace gpustack
