#include "runtime/environment/installed_gpu_packages.h"

#include "base/error.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "system/parallel_for.h"
#include "wheels/read_facts.h"

namespace gpustack {
namespace {

// The time goes to waiting for a cluster's file system, not to computing.
constexpr std::size_t survey_threads = 8;

bool is_binary(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
}

/// The module that importing this file's top level would give, or empty.
std::string_view top_level_module(std::string_view path) {
  const std::size_t slash = path.find('/');
  if (slash != std::string_view::npos)
    return path.substr(slash) == "/__init__.py" ? path.substr(0, slash) : "";
  return path.ends_with(".py") || path.ends_with(".so") ? path.substr(0, path.find('.')) : "";
}

InstalledPackage read_package(const Distribution& distribution) {
  InstalledPackage package{.distribution = distribution, .probe = find_probe(distribution.name)};
  std::vector<std::string> paths;
  for (RecordedFile& file : recorded_files(distribution)) {
    if (is_binary(file.path)) package.binaries.push_back(file);
    if (const auto module = top_level_module(file.path); !module.empty())
      package.modules.emplace_back(module);
    paths.push_back(std::move(file.path));
  }
  package.has_record = !paths.empty();
  sort_unique(package.modules);
  if (package.binaries.empty() || is_cuda_library_package(distribution.name)) return package;
  try {
    package.facts = read_installed_facts(distribution.name, distribution.info.parent_path(), paths);
  } catch (const Error& error) {
    package.read_fault = error.what();
  }
  return package;
}

bool concerns_the_gpu(const InstalledPackage& package) {
  const std::string& name = package.distribution.name;
  // An alias, which lets a GPU package stand in for its twin, has no files.
  const bool is_alias = package.has_record && package.modules.empty() && package.binaries.empty();
  if (gpu_twin(name, default_cuda().major)) return !is_alias;
  return package.facts.is_gpu_build || package.probe != nullptr || find_framework(name) != nullptr;
}

void add_libraries(const InstalledPackage& package, std::vector<WheelLibrary>& libraries) {
  const Distribution& distribution = package.distribution;
  const auto known = cuda_library_package(distribution.name, distribution.version);
  for (const RecordedFile& file : package.binaries) {
    const fs::path path = package.path_of(file);
    std::error_code ignored;
    if (known && is_cuda_library(path.filename().string()) && fs::exists(path, ignored)) {
      libraries.push_back({path, distribution, known->cuda_major});
    }
  }
}

}  // namespace

fs::path InstalledPackage::path_of(const RecordedFile& file) const {
  return distribution.info.parent_path() / file.path;
}

const InstalledPackage* InstalledGpuPackages::find(std::string_view name) const {
  for (const InstalledPackage& package : packages) {
    if (package.distribution.name == name) return &package;
  }
  return nullptr;
}

const InstalledPackage* InstalledGpuPackages::base_of(const InstalledPackage& package) const {
  const InstalledPackage* base = nullptr;
  if (package.probe != nullptr) {
    base = find(package.probe->built_on);
  } else if (package.facts.links_torch) {
    base = find(torch_name());
  }
  return base != &package ? base : nullptr;
}

InstalledGpuPackages installed_gpu_packages(const PythonEnvironment& environment) {
  std::vector<InstalledPackage> all(environment.distributions.size());
  parallel_for(all.size(), survey_threads,
               [&](std::size_t index) { all[index] = read_package(environment.distributions[index]); });
  InstalledGpuPackages gpu_packages;
  for (InstalledPackage& package : all) {
    // Python never reaches a second copy in a later folder.
    const Distribution& first = *environment.find(package.distribution.name);
    if (first.info.parent_path() != package.distribution.info.parent_path()) continue;
    if (is_cuda_library_package(package.distribution.name)) {
      add_libraries(package, gpu_packages.libraries);
      gpu_packages.library_packages.push_back(std::move(package));
    } else if (concerns_the_gpu(package)) {
      gpu_packages.packages.push_back(std::move(package));
    }
  }
  return gpu_packages;
}

std::vector<WheelLibrary> wheel_libraries(const PythonEnvironment& environment) {
  std::vector<WheelLibrary> libraries;
  for (const Distribution& distribution : environment.distributions) {
    if (is_cuda_library_package(distribution.name)) add_libraries(read_package(distribution), libraries);
  }
  return libraries;
}

}  // namespace gpustack
