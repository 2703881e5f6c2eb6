#include "runtime/environment/file_audit.h"

#include <set>

#include "base/quoting.h"
#include "base/text.h"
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
      if (&other == &package ||
          other.distribution.info.parent_path() != package.distribution.info.parent_path())
        continue;
      for (const RecordedFile& file : other.binaries) {
        if (paths.contains(file.path)) return {&other, file.path};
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
                 const PythonEnvironment& environment, CheckRow& row) {
  const Distribution& distribution = package.distribution;
  if (const auto [rival, path] = find_rival(package, gpu_packages); rival != nullptr) {
    std::vector<std::string> names{distribution.name, rival->distribution.name};
    sort_unique(names);
    row.fail({fmt::format("{} and {} overwrite each other's files, such as {}", distribution.to_string(),
                          rival->distribution.to_string(), path),
              {fmt::format("{}, then install only the one for this GPU, or run `gpustack sync`",
                           pip_command(environment, "uninstall", names))}});
    return false;
  }
  std::vector<std::string> gone;
  std::vector<std::string> changed;
  for (const RecordedFile& file : package.binaries) {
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
            {reinstall_cure(distribution, environment)}});
  return false;
}

std::string reinstall_cure(const Distribution& distribution, const PythonEnvironment& environment) {
  return pip_command(
      environment, "install",
      {"--reinstall", "--no-deps", distribution.name + "==" + distribution.version.to_string()});
}

std::string pip_command(const PythonEnvironment& environment, const std::string& verb,
                        const std::vector<std::string>& words) {
  std::vector<std::string> command{"uv", "pip", verb, "--python", environment.python};
  append(command, words);
  return "`" + shell_words(command) + "`";
}

}  // namespace gpustack
