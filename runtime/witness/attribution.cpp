#include "runtime/witness/attribution.h"

#include "base/lists.h"
#include "platforms/cuda_libraries.h"
#include "platforms/package_rules.h"
#include "system/http/file_url.h"

namespace gpustack {
namespace {

std::set<std::string> observed_files(const Observation& observation) {
  std::set<std::string> files;
  for (const auto& entry : observation.loaded) files.insert(entry.first);
  for (const Observation::Launches& launches : observation.launches) {
    files.insert(launches.script);
    files.insert(launches.files.begin(), launches.files.end());
  }
  files.erase("");
  return files;
}

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// The driver, the start of a thread, or ctypes.
bool is_plumbing(const std::string& name) {
  return std::ranges::any_of(
      std::array{"libcuda.so", "libc.so", "libpthread", "libstdc++", "libffi", "_ctypes.", "libnvidia-"},
      [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

std::vector<fs::path> observed_site_folders(const Observation& observation) {
  std::vector<fs::path> folders;
  std::set<fs::path> seen;
  for (const std::string& file : observed_files(observation)) {
    for (fs::path folder = fs::path(file).parent_path();
         folder.has_relative_path() && seen.insert(folder).second; folder = folder.parent_path()) {
      // A project's own folder has an .egg-info, and is none.
      if (std::ranges::any_of(distributions_in(folder),
                              [](const auto& one) { return one.info.extension() == ".dist-info"; }))
        folders.insert(folders.begin(), folder);
    }
  }
  return folders;
}

std::string report_name(const InstalledPackage& package) {
  return package.probe != nullptr ? package.probe->name : package.distribution.name;
}

Attribution::Attribution(const Observation& observation, const InstalledGpuPackages& gpu_packages)
    : observation_(observation), gpu_packages_(gpu_packages) {
  for (const std::string& file : observed_files(observation)) owners_[file];
  std::map<std::string, const InstalledPackage*> source_folders;
  for (const auto* packages :
       {&gpu_packages.packages, &gpu_packages.library_packages, &gpu_packages.others}) {
    for (const InstalledPackage& package : *packages) {
      const std::string folder = package.folder() / "";
      for (const RecordedFile& file : package.files) {
        if (const auto found = owners_.find(folder + file.path); found != owners_.end())
          found->second.push_back(&package);
      }
      // An editable package's files stay where they were built, and no RECORD lists them.
      if (const auto source = path_of_file_url(direct_url(package.distribution)))
        source_folders[*source / ""] = &package;
    }
  }
  for (auto& [file, owners] : owners_) {
    // The innermost folder comes last.
    for (auto source = source_folders.rbegin(); owners.empty() && source != source_folders.rend(); ++source) {
      if (file.starts_with(source->first)) owners.push_back(source->second);
    }
  }
}

const InstalledPackage* Attribution::owner_of(const std::string& file) const {
  const auto found = owners_.find(file);
  if (found == owners_.end() || found->second.empty()) return nullptr;
  const auto on_top = std::ranges::find_if(found->second, [&](const InstalledPackage* package) {
    return !is_covered(package->distribution.name, fs::path(file).lexically_relative(package->folder()),
                       gpu_packages_.overlays);
  });
  return on_top != found->second.end() ? *on_top : found->second.front();
}

bool Attribution::owns(const InstalledPackage& package, const std::string& file) const {
  const auto found = owners_.find(file);
  return found != owners_.end() && contains(found->second, &package);
}

bool Attribution::only_passes_on(const std::string& file) const {
  if (is_plumbing(file_name_of(file)) || is_cuda_library(file_name_of(file))) return true;
  const InstalledPackage* owner = owner_of(file);
  return owner != nullptr && (is_cuda_library_package(owner->distribution.name) ||
                              contains(probe_table().bindings, owner->distribution.name));
}

/// A package that compiles at run time has its name in its cache's, as in ~/.triton.
const InstalledPackage* Attribution::package_named_in(const std::string& file) const {
  for (const InstalledPackage& package : gpu_packages_.packages) {
    const bool compiles = package.compiles_at_run_time || !package.facts.compilers.empty();
    if (compiles && is_binary(file) && file.find(report_name(package)) != std::string::npos) return &package;
  }
  return nullptr;
}

Attribution::Launcher Attribution::launcher_of(const Observation::Launches& launches) const {
  const auto nearest =
      std::ranges::find_if(launches.files, [&](const std::string& file) { return !only_passes_on(file); });
  const std::string file = nearest != launches.files.end() ? *nearest : "";
  const InstalledPackage* package = owner_of(file);
  if (package == nullptr && !only_passes_on(launches.script)) package = owner_of(launches.script);
  if (package == nullptr) package = package_named_in(file);
  // Called by the user's own script, or on another thread than the main one, the bindings are all that we
  // know.
  for (auto passing = launches.files.rbegin();
       package == nullptr && file.empty() && passing != launches.files.rend(); ++passing)
    package = owner_of(*passing);
  if (package != nullptr) return {report_name(*package), package};
  const std::string name = file_name_of(file.empty() ? launches.script : file);
  return {name.empty() ? "unknown" : name};
}

std::vector<const InstalledPackage*> Attribution::callers_of(const Observation::Launches& launches) const {
  std::vector<const InstalledPackage*> callers{launcher_of(launches).package};
  append(callers, transformed(launches.files, [&](const std::string& file) { return owner_of(file); }));
  std::erase(callers, nullptr);
  return callers;
}

bool Attribution::was_loaded(const InstalledPackage& package) const {
  return std::ranges::any_of(observation_.loaded, [&](const auto& entry) {
    if (owns(package, entry.first)) return true;
    // The loader sees a pure package only by its other half, as jax by jaxlib.
    const InstalledPackage* owner = package.binaries.empty() ? owner_of(entry.first) : nullptr;
    return owner != nullptr && owner->distribution.name.starts_with(package.distribution.name) &&
           package.depends_on(owner->distribution.name);
  });
}

std::vector<std::string> Attribution::lacked_libraries(const InstalledPackage& package) const {
  const PackageRules rules = package_rules(package.distribution.name, package.distribution.version);
  std::map<std::string, std::uint64_t> failures;
  for (const Observation::Lookup& failure : observation_.failed) failures[failure.file] += failure.count;
  std::vector<std::string> lacked;
  for (const auto& [file, library, count] : observation_.failed) {
    // A framework may try once, load NVIDIA's wheels, and try again.
    const auto loads = observation_.loaded.find(file);
    if (!owns(package, file) || loads == observation_.loaded.end() || failures[file] < loads->second)
      continue;
    if ((is_cuda_library(library) || library.starts_with("libcuda.so")) && !is_system_cuda_library(library) &&
        !rules.opened_on_demand.matches(library) &&
        !rules.optional.matches(fs::path(file).lexically_relative(package.folder())))
      lacked.push_back(library);
  }
  for (const auto& [file, library, count] : observation_.sought) {
    const std::string ending = "/" + library;
    if (owns(package, file) &&
        contains(package.facts.needed_libraries.value_or(std::vector<std::string>()), library) &&
        std::ranges::none_of(observation_.loaded, [&](const auto& entry) {
          return entry.first.find(ending) != std::string::npos;
        }))
      lacked.push_back(library);
  }
  sort_unique(lacked);
  return lacked;
}

}  // namespace gpustack
