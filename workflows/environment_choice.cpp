#include "workflows/environment_choice.h"

#include "project/project.h"
#include "project/python_choice.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {
namespace {

bool holds_python(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "bin/python", ignored);
}

}  // namespace

std::optional<fs::path> find_environment(const fs::path& directory) {
  if (const auto root = find_project_root(directory)) {
    const fs::path folder = environment_of_project(*root);
    if (holds_python(folder)) return folder;
    return environment_variable("VIRTUAL_ENV");
  }
  if (const auto active = environment_variable("VIRTUAL_ENV")) return *active;
  for (auto folder = fs::absolute(directory); folder.has_relative_path(); folder = folder.parent_path()) {
    if (const fs::path venv = follow_venv_redirect(folder / ".venv"); holds_python(venv)) return venv;
  }
  return environment_variable("CONDA_PREFIX");
}

PythonEnvironment choose_environment(const fs::path& directory, const std::optional<std::string>& python) {
  if (python) return read_environment(*python);
  if (const auto folder = find_environment(directory)) return read_environment(*folder);
  if (const auto root = find_project_root(directory)) {
    throw Error(fmt::format("the project has no environment at {}", environment_of_project(*root).string()),
                {"run `gpustack sync`, or name another environment with --python"});
  }
  return read_environment(find_program("python3") ? "python3" : "python");
}

bool is_project_environment(const PythonEnvironment& environment, const fs::path& root) {
  std::error_code ignored;
  return fs::equivalent(environment.python.parent_path().parent_path(), environment_of_project(root),
                        ignored);
}

}  // namespace gpustack
