#include "runtime/environment/library_audit.h"

#include <dlfcn.h>

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "runtime/machine/isolated.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// The names of libraries that share something, such as a folder.
using NamesBy = std::map<std::string, std::vector<std::string>>;

struct LibraryFindings {
  /// By what there is instead, which may be nothing.
  NamesBy missing;
  std::vector<std::string> unreached;
  // By folder.
  NamesBy shadowed;
  NamesBy outside;
  NamesBy passed_over;
};

/// The CUDA major of a library whose name does not tell it. Nothing for any other.
std::optional<int> hidden_cuda_major(const TracedLibrary& library) {
  const auto& functions = probe_table().cuda_version_functions;
  const auto function = functions.find(library_stem(library.name));
  if (function == functions.end()) return std::nullopt;
  if (!library.found || library.is_the_wheels()) {
    return library.wheel != nullptr ? library.wheel->cuda_major : std::nullopt;
  }
  std::size_t version = 0;
  run_isolated(version, std::chrono::seconds(10), [&](std::size_t& answer) {
    void* loaded = dlopen(library.found->path.c_str(), RTLD_LAZY);
    void* address = loaded != nullptr ? dlsym(loaded, function->second.c_str()) : nullptr;
    if (address != nullptr) answer = reinterpret_cast<std::size_t (*)()>(address)();
  });
  return version > 0 ? std::optional(static_cast<int>(version / 1000)) : std::nullopt;
}

/// Other majors of the library, in the wheels or else on the system.
std::vector<std::string> other_majors(const std::string& name, const InstalledGpuPackages& gpu_packages,
                                      const Loader& loader) {
  const auto is_sibling = [&](const std::string& other) {
    return other != name && library_stem(other) == library_stem(name) && other != library_stem(name);
  };
  std::vector<std::string> others;
  for (const WheelLibrary& library : gpu_packages.libraries) {
    const std::string other = library.path.filename();
    if (is_sibling(other))
      others.push_back(fmt::format("{} has {}", library.distribution.to_string(), other));
  }
  for (const auto& entry : loader.cache) {
    if (others.empty() && is_sibling(entry.first)) others.push_back("the system has " + entry.first);
  }
  return others;
}

/// `cuda` is the package's major, or zero.
void sort_into_findings(const TracedLibrary& library, int cuda, const InstalledGpuPackages& gpu_packages,
                        const Loader& loader, LibraryFindings& findings) {
  const bool has_wheel = library.wheel != nullptr;
  if (has_wheel && library.found && library.found->route == Route::library_path && !library.is_the_wheels()) {
    return findings.shadowed[library.found->path.parent_path()].push_back(library.name);
  }
  if (library.is_companion) return;
  const std::optional<int> made_for = hidden_cuda_major(library);
  const bool is_wrong = cuda != 0 && made_for && *made_for != cuda;
  if (has_wheel && !library.is_the_wheels() &&
      (is_wrong ? library.wheel->cuda_major == cuda : !library.found)) {
    findings.unreached.push_back(library.name);
  } else if (is_wrong || !library.found) {
    std::vector<std::string> instead = other_majors(library.name, gpu_packages, loader);
    if (is_wrong) {
      const bool is_outside = library.found && !library.is_the_wheels();
      instead.push_back(
          fmt::format("{} is for CUDA {}, not {}",
                      is_outside ? library.found->path.string() : library.wheel->distribution.to_string(),
                      *made_for, cuda));
    }
    findings.missing[list_in_words(instead)].push_back(library.name);
  } else if (!library.is_the_wheels()) {
    if (has_wheel || library.found->route != Route::run_path) {
      findings.outside[library.found->path.parent_path()].push_back(library.name);
    }
  } else {
    std::error_code ignored;
    for (const fs::path& folder : loader.library_path) {
      if (fs::exists(folder / library.name, ignored) &&
          !fs::equivalent(folder / library.name, library.wheel->path, ignored)) {
        findings.passed_over[folder].push_back(library.name);
      }
    }
  }
}

/// Its Python has a module for loading libraries, as RAPIDS's and faiss's have. Only running it tells which.
bool has_loader(const InstalledPackage& package) {
  return std::ranges::any_of(package.files, [&](const RecordedFile& file) {
    const std::string name = fs::path(file.path).filename();
    return std::ranges::count(file.path, '/') == 1 && name.ends_with(".py") &&
           name.find("load") != std::string::npos &&
           read_file_if_present(package.path_of(file)).value_or("").find("CDLL") != std::string::npos;
  });
}

bool may_preload(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages) {
  return package.probe == nullptr &&
         std::ranges::any_of(gpu_packages.packages, [&](const InstalledPackage& other) {
           return (&other == &package || package.depends_on(other.distribution.name)) &&
                  other.probe == nullptr && has_loader(other);
         });
}

std::string few_in_words(std::vector<std::string> names) {
  return list_in_words(first_few(std::move(names), 4));
}

std::vector<std::string> missing_library_cures(const InstalledPackage& package,
                                               const std::vector<std::string>& names, const Cures& cures) {
  const int cuda = package.facts.cuda.value_or(default_cuda()).major;
  if (cures.is_of_base(package.distribution.name))
    return {"load the module, or use the image, that the base was recorded with"};
  std::vector<std::string> wheels;
  std::vector<std::string> lines;
  // Its own extras also bring what no binary names, such as ptxas.
  const Distribution& installed = package.distribution;
  const Framework* framework = find_framework(installed.name);
  if (framework != nullptr && !framework->extras.empty() && installed.version.local().empty() &&
      contains(package.metadata.extras, framework->extras.front())) {
    wheels.push_back(fmt::format("{}[{}]=={}", installed.name, join(framework->extras, ","),
                                 installed.version.to_string()));
  }
  for (const std::string& name : names) {
    if (const auto provider = library_provider(name, cuda)) {
      wheels.push_back(provider->to_string());
    } else {
      lines.push_back(fmt::format("no wheel has {}: install it on the system", name));
    }
  }
  sort_unique(wheels);
  if (!wheels.empty()) lines.push_back("run " + (cures.syncs() ? "`gpustack sync`" : cures.install(wheels)));
  return lines;
}

}  // namespace

Refusal lack_of_libraries(const InstalledPackage& package, const std::vector<std::string>& names,
                          const InstalledGpuPackages& gpu_packages, const Cures& cures) {
  Refusal fault{fmt::format("the GPU library of {} did not load, for lack of {}",
                            package.distribution.to_string(), list_in_words(names))};
  // The loader stops at the first that it lacks, and the cure must bring them all.
  std::vector<std::string> absent = package.facts.needed_libraries.value_or(std::vector<std::string>());
  append(absent, names);
  sort_unique(absent);
  const Loader loader = Loader::of_this_machine();
  std::erase_if(absent, [&](const std::string& name) {
    return (!contains(names, name) && loader.cache.contains(name)) ||
           std::ranges::any_of(gpu_packages.libraries,
                               [&](const WheelLibrary& library) { return library.path.filename() == name; });
  });
  fault.hints = absent.empty() ? std::vector{"run " + cures.link_libraries()}
                               : missing_library_cures(package, absent, cures);
  return fault;
}

void judge_libraries(const std::vector<TracedLibrary>& traced, const InstalledPackage& package,
                     const InstalledGpuPackages& gpu_packages, const Cures& cures, const Loader& loader,
                     CheckRow& row) {
  const int cuda = package.facts.cuda.value_or(MajorMinor{}).major;
  LibraryFindings findings;
  const auto is_unreached = [](const TracedLibrary& library) {
    return library.wheel != nullptr && !library.is_the_wheels() && !library.is_companion &&
           (!library.found || library.found->route == Route::system);
  };
  const bool preloads = std::ranges::any_of(traced, is_unreached) && may_preload(package, gpu_packages);
  std::vector<std::string> left_to_it;
  for (const TracedLibrary& library : traced) {
    if (preloads && is_unreached(library)) {
      left_to_it.push_back(library.name);
    } else {
      sort_into_findings(library, cuda, gpu_packages, loader, findings);
    }
  }
  if (!left_to_it.empty())
    row.notes.push_back(
        fmt::format("its Python is taken to load {} from NVIDIA's wheels", few_in_words(left_to_it)));

  const std::string subject = package.distribution.to_string();
  std::vector<std::string> all_missing;
  for (const auto& entry : findings.missing) append(all_missing, entry.second);
  for (const auto& [instead, names] : findings.missing) {
    row.fail({fmt::format("{} needs {}, {}", subject, list_in_words(names),
                          instead.empty() ? "which the environment and the system lack" : "but " + instead),
              missing_library_cures(package, all_missing, cures)});
  }
  if (!findings.unreached.empty()) {
    row.fail({fmt::format("{} needs {} from NVIDIA's wheels, where the loader does not look", subject,
                          few_in_words(findings.unreached)),
              {"run " + cures.link_libraries()}});
  }
  for (const auto& [folder, names] : findings.shadowed) {
    row.fail({fmt::format("{} on LD_LIBRARY_PATH shadows the wheels' {}", folder, few_in_words(names)),
              {fmt::format("take {} off LD_LIBRARY_PATH, or start programs with `gpustack run`", folder)}});
  }
  for (const auto& [folder, names] : findings.outside) {
    row.notes.push_back(fmt::format("takes {} from {}, not from a wheel", few_in_words(names), folder));
  }
  for (const auto& [folder, names] : findings.passed_over) {
    row.notes.push_back(fmt::format("{} on LD_LIBRARY_PATH also has {}; the wheels' are loaded first", folder,
                                    few_in_words(names)));
  }
}

}  // namespace gpustack
