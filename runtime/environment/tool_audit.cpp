#include "runtime/environment/tool_audit.h"

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "runtime/environment/run_settings.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// A variable that is set wins over the usual names.
bool finds_compiler(const std::string& variable, const std::vector<std::string>& usual) {
  const std::vector<std::string> words = words_of_variable(variable);
  return std::ranges::any_of(words.empty() ? usual : std::vector{words.front()}, [](const std::string& name) {
    return name.starts_with('/') ? fs::exists(name) : find_program(name).has_value();
  });
}

bool finds_python_headers(const PythonEnvironment& environment) {
  std::vector<std::string> folders{environment.headers};
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"})
    append(folders, words_of_variable(variable, ':'));
  std::error_code ignored;
  return std::ranges::any_of(
      folders, [&](const fs::path& folder) { return fs::exists(folder / "Python.h", ignored); });
}

std::string nvcc_cure(const InstalledPackage& package, const PythonEnvironment& environment,
                      const Cures& cures) {
  if (toolkit_in_wheels(environment))
    return "start programs with `gpustack run`, which finds the nvcc of NVIDIA's wheels";
  if (const auto home = environment_variable("CUDA_HOME"))
    return fmt::format("set CUDA_HOME to a CUDA toolkit; {} has no bin/nvcc", *home);
  const std::string from_wheels = cures.syncs() && package.compiles_at_run_time
                                      ? cures.list(package.distribution.name)
                                      : "run " + cures.pip("install", {toolkit_requirement().to_string()});
  return fmt::format(
      "set CUDA_HOME to a CUDA toolkit; or, with CUDA 13, {}, and start programs with `gpustack run`",
      from_wheels);
}

}  // namespace

std::vector<std::string> tools_of(const InstalledPackage& package) {
  const auto& tools = probe_table().tools;
  if (const auto row = tools.find(package.distribution.name); row != tools.end()) return row->second;
  return package.compiles_at_run_time ? tools.at("*") : std::vector<std::string>();
}

std::vector<MissingTool> missing_tools(const InstalledPackage& package, const PythonEnvironment& environment,
                                       const Cures& cures) {
  const std::vector<std::string> needed = tools_of(package);
  std::vector<MissingTool> missing;
  if (contains(needed, "nvcc") && !finds_nvcc())
    missing.push_back({"nvcc", nvcc_cure(package, environment, cures)});
  if (contains(needed, "cc") && !finds_compiler("CC", {"gcc", "clang"}))
    missing.push_back({"a C compiler", "install gcc, or set CC to a C compiler"});
  if (contains(needed, "c++") && !finds_compiler("CXX", {"c++", "g++"}))
    missing.push_back({"a C++ compiler", "install g++, or set CXX to a C++ compiler"});
  if (contains(needed, "Python.h") && !finds_python_headers(environment)) {
    missing.push_back({"Python.h", fmt::format("install the package {}-dev, or make the environment with a "
                                               "Python from `uv python install`",
                                               environment.headers.filename().string())});
  }
  return missing;
}

std::string missing_tools_in_words(const std::vector<MissingTool>& tools) {
  return "it compiles at run time, and will not find " +
         list_in_words(transformed(tools, &MissingTool::name), "or");
}

}  // namespace gpustack
