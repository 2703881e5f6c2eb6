#include "runtime/environment/file_audit.h"

#include <map>
#include <set>

#include "base/text.h"
#include "platforms/frameworks.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// Another package in the same folder that lists one of this one's binaries, and that binary.
std::pair<const InstalledPackage*, std::string> find_rival(const InstalledPackage& package,
                                                           const InstalledGpuPackages& gpu_packages) {
  std::set<std::string_view> paths;
  for (const RecordedFile& file : package.binaries) paths.insert(file.path);
  for (const auto* packages : {&gpu_packages.packages, &gpu_packages.library_packages}) {
    for (const InstalledPackage& other : *packages) {
      const std::string& name = package.distribution.name;
      if (&other == &package || other.folder() != package.folder() ||
          lies_over(name, other.distribution.name, gpu_packages.overlays) ||
          lies_over(other.distribution.name, name, gpu_packages.overlays))
        continue;
      for (const RecordedFile& file : other.binaries) {
        if (paths.contains(file.path)) return {&other, file.path};
      }
    }
  }
  return {};
}

/// Of two with the same files: no CPU twin, and for the CUDA that the GPU packages are for.
bool is_better(const InstalledPackage& one, const InstalledPackage& other,
               const InstalledGpuPackages& gpu_packages) {
  const auto merit = [&](const InstalledPackage& package) {
    const std::string& name = package.distribution.name;
    const auto major = package.facts.cuda ? package.facts.cuda->major : cuda_major_in_name(name);
    return std::tuple(!gpu_twin(name, default_cuda().major),
                      std::ranges::count_if(gpu_packages.packages,
                                            [&](const InstalledPackage& user) {
                                              return user.facts.cuda && user.facts.cuda->major == major;
                                            }),
                      major, name);
  };
  return merit(one) > merit(other);
}

/// Another package with the same top-level package, and a Python file of this one's that it has replaced.
std::pair<const InstalledPackage*, std::string> find_intruder(const InstalledPackage& package,
                                                              const InstalledGpuPackages& gpu_packages) {
  for (const auto* packages : {&gpu_packages.packages, &gpu_packages.others}) {
    for (const InstalledPackage& other : *packages) {
      const auto is_shared = [&](const std::string& module) { return contains(other.modules, module); };
      // Two that are published together may share files on purpose.
      if (&other == &package || other.folder() != package.folder() ||
          std::ranges::none_of(package.facts.owns, is_shared) ||
          other.depends_on(package.distribution.name) || package.depends_on(other.distribution.name))
        continue;
      std::map<std::string_view, std::optional<std::uint64_t>> theirs;
      for (const RecordedFile& file : other.files) theirs[file.path] = file.size;
      for (const RecordedFile& file : package.files) {
        const auto their = theirs.find(file.path);
        std::error_code absent;
        // Stray modules at the top, such as build_backend.py, are packed by accident.
        const bool is_in_own_package = contains(package.facts.owns, file.path.substr(0, file.path.find('/')));
        if (is_in_own_package && file.path.ends_with(".py") && their != theirs.end() &&
            their->second != file.size && fs::file_size(package.path_of(file), absent) == their->second)
          return {&other, file.path};
      }
    }
  }
  return {};
}

/// conda strips and relocates binaries after RECORD is written.
bool keeps_sizes(const Distribution& distribution) {
  return trim(read_file_if_present(distribution.info / "INSTALLER").value_or("")) != "conda";
}

std::string files_in_words(const std::vector<std::string>& paths) {
  return paths.size() == 1 ? paths.front() : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
}

}  // namespace

bool judge_files(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                 const Cures& cures, CheckRow& row) {
  const Distribution& distribution = package.distribution;
  if (const auto [rival, path] = find_rival(package, gpu_packages); rival != nullptr) {
    // NVIDIA's packages share one row.
    if (row.detail.find(fmt::format("{} and {}", rival->distribution.to_string(),
                                    distribution.to_string())) != std::string::npos)
      return false;
    row.fail(
        {fmt::format("{} and {} overwrite each other's files, such as {}", distribution.to_string(),
                     rival->distribution.to_string(), path),
         {is_better(package, *rival, gpu_packages) ? cures.keep_one(distribution, rival->distribution)
                                                   : cures.keep_one(rival->distribution, distribution)}});
    return false;
  }
  if (const auto [intruder, path] = find_intruder(package, gpu_packages); intruder != nullptr) {
    row.fail({fmt::format("{} has overwritten files of {}, such as {}", intruder->distribution.to_string(),
                          distribution.to_string(), path),
              {cures.syncs() ? cures.reinstall(distribution)
                             : cures.keep_one(distribution, intruder->distribution)}});
    return false;
  }
  for (const Overlay& overlay : gpu_packages.overlays) {
    if (overlay.top.name != distribution.name) continue;
    if (const auto disorder = overlay.find_disorder()) {
      row.fail({*disorder, {cures.syncs() ? "run `gpustack sync`" : cures.reinstall(distribution)}});
      return false;
    }
    row.notes.push_back(fmt::format("lies over {}, as it is meant to", overlay.bottom.name));
  }
  std::vector<std::string> gone;
  std::vector<std::string> changed;
  for (const RecordedFile& file : package.binaries) {
    if (is_covered(distribution.name, file.path, gpu_packages.overlays)) continue;
    std::error_code absent;
    const std::uintmax_t size = fs::file_size(package.path_of(file), absent);
    if (absent) gone.push_back(file.path);
    if (!absent && file.size && *file.size != size) changed.push_back(file.path);
  }
  if ((gone.empty() && changed.empty()) || !keeps_sizes(distribution)) return true;
  row.fail({gone.empty()
                ? fmt::format("{} had {} overwritten", distribution.to_string(), files_in_words(changed))
                : fmt::format("{} has lost {}, as when a package with the same files is removed",
                              distribution.to_string(), files_in_words(gone)),
            {cures.reinstall(distribution)}});
  return false;
}

}  // namespace gpustack
