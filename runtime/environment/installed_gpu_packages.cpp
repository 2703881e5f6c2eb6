#include "runtime/environment/installed_gpu_packages.h"

#include "base/error.h"
#include "base/lists.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "platforms/gpu_signs.h"
#include "platforms/package_rules.h"
#include "system/parallel_for.h"
#include "wheels/member_tally.h"
#include "wheels/read_facts.h"

namespace gpustack {
namespace {

FileSurvey survey_of(const InstalledPackage& package) {
  MemberTally tally;
  for (const RecordedFile& file : package.files) tally.add(file.path, file.size.value_or(0));
  return tally.survey();
}

void read_binaries(InstalledPackage& package, bool is_suspect) {
  const auto paths = transformed(package.files, &RecordedFile::path);
  const auto read = [&](LibraryRead how) {
    return read_installed_facts(package.distribution.name, package.folder(), paths, how);
  };
  try {
    package.facts = read(LibraryRead::by_seeking);
    if (package.facts.is_gpu_build || !is_suspect || is_useless_on_cpu(package)) return;
    // It may open the driver by name, or keep its kernels as data.
    package.facts = read(LibraryRead::whole);
    // Such a package has its own ways to find the libraries that it only names.
    package.facts.needed_libraries.emplace();
  } catch (const Error& error) {
    package.read_fault = error.what();
  }
}

bool is_placeholder(const InstalledPackage& package) {
  return !package.files.empty() && is_numberless(package.distribution.version) &&
         package.metadata.requirements.empty() && survey_of(package).is_empty;
}

const InstalledPackage* find_of_any_kind(const InstalledGpuPackages& all, std::string_view name) {
  for (const auto* kind : {&all.packages, &all.library_packages, &all.others}) {
    for (const InstalledPackage& package : *kind) {
      if (package.distribution.name == name) return &package;
    }
  }
  return nullptr;
}

/// As for `lock`, this is so only of a pure package: one with binaries has kernels of its own.
std::optional<Distribution> find_placeholder(const InstalledPackage& package,
                                             const InstalledGpuPackages& gpu_packages) {
  if (!package.binaries.empty()) return std::nullopt;
  for (const Requirement& requirement : package.metadata.requirements) {
    const InstalledPackage* found = find_of_any_kind(gpu_packages, requirement.name);
    if (found != nullptr && requirement.marker.extras().empty() && is_placeholder(*found))
      return found->distribution;
  }
  return std::nullopt;
}

void examine(InstalledPackage& package, bool is_named, bool is_required) {
  const std::string& name = package.distribution.name;
  if (is_cuda_library_package(name)) return;
  if (!package.binaries.empty()) read_binaries(package, is_named || hints_at_gpu(name, package.metadata));
  // What nothing requires, the user has asked for.
  const auto telling = telling_cuda_sources(package.metadata, is_named || !is_required);
  package.compiles_at_run_time = telling && !package.facts.is_gpu_build &&
                                 compiles_its_sources(telling, survey_of(package), package.facts.links_torch);
}

bool concerns_the_gpu(const InstalledPackage& package, bool is_named) {
  const std::string& name = package.distribution.name;
  // An alias, which lets a GPU package stand in for its twin, has no files.
  const bool is_alias = !package.files.empty() && package.modules.empty() && package.binaries.empty();
  if (gpu_twin(name, default_cuda().major)) return !is_alias;
  const bool is_extension = package.facts.links_torch && requires_torch(package.metadata);
  // Its GPU code is all in NVIDIA's libraries, as numba-cuda's is.
  const bool is_glue = (mentions_gpu(name) || package.metadata.is_classified_as_gpu || is_named) &&
                       names_cuda_library(package.metadata) && !is_alias;
  // What is left of it may show no GPU code.
  const bool is_damaged = (is_named || hints_at_gpu(name, package.metadata)) &&
                          (!package.read_fault.empty() || package.find_lost_binary() != nullptr);
  return is_damaged || package.facts.is_gpu_build || package.compiles_at_run_time ||
         is_useless_on_cpu(package) || is_extension || is_glue || (is_named && package.probe != nullptr);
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

/// Such as a base's onnxruntime under the environment's onnxruntime-gpu. Any other that is wanted stays, and
/// its row says what hides it.
void drop_hidden_packages(const PythonEnvironment& environment, const std::set<std::string>& suspects,
                          std::vector<InstalledPackage>& packages) {
  if (!environment.base) return;
  std::map<std::string, std::string> families_by_module;
  for (const InstalledPackage& package : packages) {
    if (environment.is_of_base(package.distribution)) continue;
    for (const std::string& module : package.modules)
      families_by_module[module] = family_of(package.distribution.name);
  }
  for (const std::string& shared : package_rules("", std::nullopt).unowned) families_by_module.erase(shared);
  std::erase_if(packages, [&](const InstalledPackage& package) {
    const std::string& name = package.distribution.name;
    return environment.is_of_base(package.distribution) &&
           std::ranges::any_of(package.modules, [&](const std::string& module) {
             const auto hider = families_by_module.find(module);
             return hider != families_by_module.end() &&
                    (hider->second == family_of(name) || !suspects.contains(name));
           });
  });
}

}  // namespace

bool is_useless_on_cpu(const InstalledPackage& package) {
  const auto is_known = [](const std::string& name) {
    return find_framework(expand_short_name(name)) != nullptr || gpu_twin(name, default_cuda().major);
  };
  return is_known(package.distribution.name) || (package.probe != nullptr && is_known(package.probe->name));
}

bool lacks_plugin(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  if (package.probe == nullptr || package.probe->plugin.empty()) return false;
  return std::ranges::none_of(gpu_packages.packages, [&](const InstalledPackage& other) {
    return matches_package(package.probe->plugin, other.distribution.name);
  });
}

bool is_cpu_build(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  if (package.placeholder || lacks_plugin(package, gpu_packages)) return true;
  // A plugin may be only the glue around another package's GPU code.
  if (package.probe != nullptr && !package.probe->plugin.empty()) return false;
  // The triton of an image or of conda carries no assembler, and takes the toolkit's.
  const auto is_its_place = [&](const Assembler& assembler) {
    const std::string folder = fs::path(assembler.path).parent_path().parent_path() / "";
    return std::ranges::any_of(package.files,
                               [&](const RecordedFile& file) { return file.path.starts_with(folder); });
  };
  return is_useless_on_cpu(package) && package.facts.evidence == Evidence::inspected &&
         !package.facts.is_gpu_build && std::ranges::none_of(probe_table().assemblers, is_its_place);
}

const InstalledPackage* InstalledGpuPackages::find(std::string_view name) const {
  for (const InstalledPackage& package : packages) {
    if (package.distribution.name == name) return &package;
  }
  return nullptr;
}

const InstalledPackage* InstalledGpuPackages::framework_beneath(const InstalledPackage& package) const {
  const InstalledPackage* beneath = nullptr;
  if (package.probe != nullptr) {
    beneath = find(package.probe->built_on);
  } else if (package.facts.links_torch || package.compiles_at_run_time) {
    beneath = find(torch_name());
  }
  return beneath != &package ? beneath : nullptr;
}

InstalledGpuPackages installed_gpu_packages(const PythonEnvironment& environment,
                                            const std::set<std::string>& suspects) {
  std::vector<InstalledPackage> all = read_installed_packages(environment);
  drop_hidden_packages(environment, suspects, all);
  const auto is_named = [&](const InstalledPackage& package) {
    return suspects.contains(package.distribution.name) ||
           (package.probe != nullptr && suspects.contains(package.probe->name));
  };
  std::set<std::string> required;
  for (const InstalledPackage& package : all) {
    for (const Requirement& requirement : package.metadata.requirements) {
      if (requirement.marker.extras().empty()) required.insert(requirement.name);
    }
  }
  parallel_for(all.size(), reading_threads, [&](std::size_t index) {
    examine(all[index], is_named(all[index]), required.contains(all[index].distribution.name));
  });
  InstalledGpuPackages gpu_packages{.overlays = find_overlays(all)};
  for (InstalledPackage& package : all) {
    if (is_cuda_library_package(package.distribution.name)) {
      add_libraries(package, gpu_packages.libraries);
      gpu_packages.library_packages.push_back(std::move(package));
    } else {
      (concerns_the_gpu(package, is_named(package)) ? gpu_packages.packages : gpu_packages.others)
          .push_back(std::move(package));
    }
  }
  for (InstalledPackage& package : gpu_packages.packages)
    package.placeholder = find_placeholder(package, gpu_packages);
  return gpu_packages;
}

std::vector<WheelLibrary> wheel_libraries(const PythonEnvironment& environment) {
  std::vector<WheelLibrary> libraries;
  for (const Distribution& distribution : environment.distributions) {
    if (is_cuda_library_package(distribution.name))
      add_libraries(read_installed_package(distribution), libraries);
  }
  return libraries;
}

}  // namespace gpustack
