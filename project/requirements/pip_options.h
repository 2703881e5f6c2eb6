#pragma once

#include "base/reporter.h"
#include "base/toml/editor.h"
#include "project/pyproject/local_project.h"
#include "project/requirements/requirements_file.h"

namespace gpustack {

/// Writes a requirements file's options as uv's settings, where `root` has none of its own in their place.
/// `wanted` are the requirements that may get a source.
void bring_pip_options(const std::vector<PipOption>& options, const std::vector<Requirement>& wanted,
                       const LocalProject& root, TomlEditor& editor, Reporter& reporter);

/// Adds the strings that the list lacks.
void add_missing_strings(TomlEditor& editor, const TomlPath& path, const std::vector<std::string>& items);
/// Unless the package has a source already.
void add_sources(TomlEditor& editor, const std::string& package, const std::vector<std::string>& literals);

/// `index` is the name of the index that the address belongs to, or empty.
void warn_of_dropped_login(const std::string& place, const std::string& url, const std::string& index,
                           Reporter& reporter);

}  // namespace gpustack
