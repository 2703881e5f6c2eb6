#include "workflows/check/check_drift.h"

#include "platforms/frameworks.h"

namespace gpustack {
namespace {

bool is_locked_version(const LockedPackage& package, const Version& installed) {
  // A build from source may add a local part of its own.
  const bool is_published = package.is_index_wheel();
  return package.varies || installed == package.version ||
         ((!is_published || package.lacks_label_inside) &&
          installed.without_local() == package.version.without_local());
}

/// The lock also has groups and extras that were not asked for, so only a framework has to be there.
bool is_named_framework(const std::string& package, const LockedTarget& locked, const Manifest* manifest) {
  return manifest != nullptr &&
         std::ranges::any_of(manifest->frameworks_of(locked.target.name), [&](const Requirement& framework) {
           return family_of(framework.name) == family_of(package);
         });
}

}  // namespace

CheckRow drift_row(const PythonEnvironment& environment, const InstalledGpuPackages& gpu_packages,
                   const LockedTarget& locked, const Manifest* manifest) {
  CheckRow row{.layer = Layer::environment,
               .name = "lock",
               .status = CheckStatus::passed,
               .detail = "the GPU packages are those of " + std::string(lock_file_name)};
  const std::vector<std::string> cure{"run `gpustack sync`"};
  for (const LockedPackage& package : locked.packages) {
    const Distribution* installed = environment.find(package.name);
    const std::string wanted = package.name + " " + package.version.to_string();
    if (package.is_of_base()) {
      // The base has a row of its own.
      if (installed != nullptr && environment.base && !environment.is_of_base(*installed)) {
        row.fail({fmt::format("{} in {} hides the base's", installed->to_string(),
                              installed->info.parent_path().string()),
                  cure});
      }
    } else if (installed == nullptr) {
      if (is_named_framework(package.name, locked, manifest))
        row.fail({wanted + " is locked, and is not installed", cure});
    } else if (!package.is_users_source() && !is_locked_version(package, installed->version)) {
      const std::string drift =
          fmt::format("{} is locked, and {} is installed", wanted, installed->version.to_string());
      package.is_pinned || package.gpu ? row.fail({drift, cure}) : row.notes.push_back(drift);
    }
  }
  for (const InstalledPackage& package : gpu_packages.packages) {
    if (locked.find(package.distribution.name) != nullptr || environment.is_of_base(package.distribution))
      continue;
    row.notes.push_back(package.distribution.to_string() +
                        " is not in the lock, so `gpustack sync` will remove it");
  }
  return row;
}

}  // namespace gpustack
