#pragma once

#include <optional>
#include <string>

#include "runtime/environment/python_environment.h"

namespace gpustack {

/// The environment that a user in `directory` means: the gpustack project's, else the active venv, the
/// nearest .venv, or the active conda environment.
std::optional<fs::path> find_environment(const fs::path& directory);

/// `python` if given, else as above. Outside a project the last resort is the Python on PATH.
PythonEnvironment choose_environment(const fs::path& directory, const std::optional<std::string>& python);

bool is_project_environment(const PythonEnvironment& environment, const fs::path& root);

}  // namespace gpustack
