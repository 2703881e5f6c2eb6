#include "runtime/environment/run_settings.h"

#include <unistd.h>

#include "base/text.h"
#include "runtime/environment/installed_gpu_packages.h"
#include "runtime/machine/machine.h"
#include "system/cache.h"
#include "system/files.h"
#include "system/sha256.h"
#include "wheels/fatbin.h"

namespace gpustack {
namespace {

/// Where two CUDA majors have a library of one name, the newer comes first.
std::vector<std::string> library_folders(const PythonEnvironment& environment) {
  std::vector<WheelLibrary> libraries = wheel_libraries(environment);
  std::ranges::stable_sort(libraries, [](const WheelLibrary& left, const WheelLibrary& right) {
    return left.cuda_major > right.cuda_major;
  });
  std::vector<std::string> folders;
  for (const WheelLibrary& library : libraries) append_once(folders, library.path.parent_path());
  return folders;
}

/// Nothing when there is no such program.
std::optional<MajorMinor> assembler_release(const fs::path& path) {
  if (access(path.c_str(), X_OK) != 0) return std::nullopt;
  return find_toolkit_banner(
      run_process({.arguments = {path, "--version"}, .time_limit = std::chrono::seconds(10)}).output);
}

std::vector<fs::path> other_assemblers(const PythonEnvironment& environment) {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (const fs::path& folder : environment.site_folders) {
    for (const auto& entry : fs::directory_iterator(folder / "nvidia", ignored)) {
      paths.push_back(entry.path() / "bin/ptxas");
    }
  }
  std::sort(paths.rbegin(), paths.rend());
  if (const auto home = environment_variable("CUDA_HOME")) paths.emplace_back(*home + "/bin/ptxas");
  if (const auto on_path = find_program("ptxas")) paths.push_back(*on_path);
  paths.emplace_back("/usr/local/cuda/bin/ptxas");
  return paths;
}

void replace_assembler(const PythonEnvironment& environment, Process& process) {
  std::vector<std::pair<const Assembler*, fs::path>> carried;
  for (const Assembler& assembler : probe_table().assemblers) {
    for (const fs::path& folder : environment.site_folders) {
      if (access((folder / assembler.path).c_str(), X_OK) == 0)
        carried.emplace_back(&assembler, folder / assembler.path);
    }
  }
  if (carried.empty()) return;
  const Machine machine = detect_machine();
  if (machine.gpus.empty()) return;
  const Hardware hardware = hardware_of(machine, machine.gpus.front());
  std::erase_if(carried, [&](const auto& one) { return one.first->from_capability > hardware.capability; });
  if (carried.empty()) return;
  const auto& [assembler, path] = carried.back();
  if (environment_variable(assembler->variable) || assembler_release(path) >= hardware.first_cuda) return;
  for (const fs::path& other : other_assemblers(environment)) {
    const auto release = assembler_release(other);
    if (release >= hardware.first_cuda && release->major <= machine.driver_cuda.value_or(*release).major) {
      process.variables[assembler->variable] = other;
      return;
    }
  }
}

}  // namespace

bool finds_nvcc() {
  std::error_code ignored;
  if (const auto home = environment_variable("CUDA_HOME")) return fs::exists(*home + "/bin/nvcc", ignored);
  return find_program("nvcc") || fs::exists("/usr/local/cuda/bin/nvcc", ignored);
}

std::optional<fs::path> toolkit_in_wheels(const PythonEnvironment& environment) {
  if (environment_variable("CUDA_HOME") || finds_nvcc()) return std::nullopt;
  for (const fs::path& assembler : other_assemblers(environment)) {
    if (fs::exists(assembler.parent_path() / "nvcc")) return assembler.parent_path().parent_path();
  }
  return std::nullopt;
}

void offer_compiler(const PythonEnvironment& environment, Process& process) {
  const auto root = toolkit_in_wheels(environment);
  if (!root) return;
  process.variables["CUDA_HOME"] = *root;
  const auto path = process.variables.find("PATH");
  process.variables["PATH"] = fmt::format(
      "{}:{}",
      path != process.variables.end() ? path->second.value_or("") : environment_variable("PATH").value_or(""),
      (*root / "bin").string());
  // The wheels lack the names without a version, which the linker looks for.
  const fs::path links = cache_folder() / "linker-names-1" / sha256(root->string());
  std::error_code ignored;
  fs::create_directories(links, ignored);
  for (const auto& entry : fs::directory_iterator(*root / "lib", ignored)) {
    const std::string name = entry.path().filename();
    fs::create_symlink(entry.path(), links / (name.substr(0, name.find(".so.")) + ".so"), ignored);
  }
  prepend_search_path(process.variables, "LIBRARY_PATH", links);
}

void activate(const PythonEnvironment& environment, Process& process) {
  const fs::path programs = environment.python.parent_path();
  prepend_search_path(process.variables, "PATH", programs);
  if (fs::exists(programs.parent_path() / "pyvenv.cfg")) {
    process.variables["VIRTUAL_ENV"] = programs.parent_path();
  }
}

void add_stack_settings(const PythonEnvironment& environment, Process& process) {
  const std::vector<std::string> folders = library_folders(environment);
  if (!folders.empty()) prepend_search_path(process.variables, "LD_LIBRARY_PATH", join(folders, ":"));
  replace_assembler(environment, process);
  offer_compiler(environment, process);
}

}  // namespace gpustack
