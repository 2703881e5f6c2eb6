#include "runtime/environment/library_trace.h"

#include <deque>
#include <set>

#include "base/lists.h"
#include "platforms/cuda_libraries.h"

namespace gpustack {
namespace {

struct Wanted {
  std::string name;
  Requester requester;
  bool is_companion = false;
};

/// The package's binaries, largest first, each with the RPATH of the interpreter and of the binary that links
/// it.
std::vector<Requester> requesters_of(const InstalledPackage& package, const PythonEnvironment& environment) {
  std::vector<RecordedFile> files = package.binaries;
  std::ranges::stable_sort(
      files, [](const RecordedFile& left, const RecordedFile& right) { return left.size > right.size; });
  std::vector<Requester> requesters;
  for (const RecordedFile& file : files) {
    if (auto requester = Requester::read(package.path_of(file))) requesters.push_back(std::move(*requester));
  }
  std::error_code ignored;
  const auto python = Requester::read(fs::canonical(environment.python, ignored));
  for (Requester& requester : requesters) {
    const auto parent = std::ranges::find_if(requesters, [&](const Requester& other) {
      return contains(other.elf.needed, requester.path.filename().string());
    });
    if (parent != requesters.end()) requester.inherited = parent->rpath();
    for (const auto& folder : python ? python->rpath() : std::vector<fs::path>{}) {
      requester.inherited.push_back(folder);
    }
  }
  return requesters;
}

/// A library that nothing links is opened by name, most likely by the largest binary.
std::deque<Wanted> direct_needs(const InstalledPackage& package, const PythonEnvironment& environment) {
  std::deque<Wanted> wanted;
  if (!package.facts.needed_libraries || package.facts.needed_libraries->empty()) return wanted;
  const std::vector<Requester> requesters = requesters_of(package, environment);
  if (requesters.empty()) return wanted;
  for (const std::string& name : *package.facts.needed_libraries) {
    const auto linking = std::ranges::find_if(
        requesters, [&](const Requester& one) { return contains(one.elf.needed, name); });
    wanted.push_back({name, linking != requesters.end() ? *linking : requesters.front()});
  }
  return wanted;
}

void add_indirect_needs(const fs::path& path, const Requester& parent,
                        const InstalledGpuPackages& gpu_packages, std::deque<Wanted>& wanted) {
  auto library = Requester::read(path);
  if (!library) return;
  library->inherited = parent.rpath();
  for (const std::string& name : library->elf.needed) {
    if (is_cuda_library(name)) wanted.push_back({name, *library});
  }
  const auto& companions = probe_table().companions;
  const auto start = companions.find(library_stem(path.filename().string()));
  if (start == companions.end()) return;
  std::error_code ignored;
  for (const WheelLibrary& other : gpu_packages.libraries) {
    const std::string name = other.path.filename();
    if (name.starts_with(start->second) &&
        fs::equivalent(other.path.parent_path(), path.parent_path(), ignored)) {
      wanted.push_back({name, *library, true});
    }
  }
}

/// Wheels for two CUDA majors can hold a library of the same name.
const WheelLibrary* wheel_copy(const std::string& name, const InstalledPackage& package,
                               const InstalledGpuPackages& gpu_packages) {
  const WheelLibrary* best = nullptr;
  for (const WheelLibrary& library : gpu_packages.libraries) {
    const bool same_cuda = package.facts.cuda && library.cuda_major == package.facts.cuda->major;
    if (library.path.filename() == name && (best == nullptr || same_cuda)) best = &library;
  }
  return best;
}

}  // namespace

bool TracedLibrary::is_the_wheels() const {
  std::error_code ignored;
  return found && wheel != nullptr && fs::equivalent(found->path, wheel->path, ignored);
}

std::vector<TracedLibrary> trace_libraries(const InstalledPackage& package,
                                           const InstalledGpuPackages& gpu_packages,
                                           const PythonEnvironment& environment, const Loader& loader,
                                           const std::vector<fs::path>& preloaded) {
  std::deque<Wanted> wanted = direct_needs(package, environment);
  std::set<std::string> loaded;
  if (const InstalledPackage* beneath = gpu_packages.framework_beneath(package);
      beneath != nullptr && !wanted.empty()) {
    for (const TracedLibrary& library : trace_libraries(*beneath, gpu_packages, environment, loader, {})) {
      if (!library.is_companion) loaded.insert(library.name);
    }
  }
  const Probe* probe = package.probe;
  const bool preloads =
      probe != nullptr && probe->preloads && probe->preloads->contains(package.distribution.version);
  const bool searches = probe != nullptr && probe->searches;

  std::vector<TracedLibrary> traced;
  for (; !wanted.empty(); wanted.pop_front()) {
    const Wanted& next = wanted.front();
    if (!loaded.insert(next.name).second) continue;
    TracedLibrary library{next.name, loader.find(next.name, next.requester),
                          wheel_copy(next.name, package, gpu_packages), next.is_companion};
    const bool by_framework = !next.is_companion && (preloads || (searches && !library.found));
    if (library.wheel != nullptr && (by_framework || contains(preloaded, library.wheel->path))) {
      library.found = FoundLibrary{library.wheel->path, Route::by_path};
    }
    // Where the wheel's copy is not reached, what it would need still matters to whoever mends that.
    if (library.found || library.wheel != nullptr) {
      add_indirect_needs(library.found ? library.found->path : library.wheel->path, next.requester,
                         gpu_packages, wanted);
    }
    traced.push_back(std::move(library));
  }
  return traced;
}

}  // namespace gpustack
