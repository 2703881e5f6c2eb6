#include "workflows/check/check_base.h"

#include "base/text.h"
#include "workflows/base/find_base.h"
#include "workflows/check/check_probes.h"

namespace gpustack {

std::set<std::string> unused_of_base(const PythonEnvironment& environment,
                                     const InstalledGpuPackages& gpu_packages, const LockedTarget* locked,
                                     const CheckOptions& options) {
  std::set<std::string> unused;
  for (const InstalledPackage& package : gpu_packages.packages) {
    const std::string& name = package.distribution.name;
    if (locked != nullptr && environment.is_of_base(package.distribution) && name != torch_name() &&
        locked->find(name) == nullptr && (options.only.empty() || !is_selected(name, options.only)))
      unused.insert(name);
  }
  return unused;
}

CheckRow base_row(const PythonEnvironment& environment, const LockedTarget& locked, const Manifest& manifest,
                  const std::set<std::string>& unused) {
  CheckRow row{.layer = Layer::environment, .name = "base", .status = CheckStatus::passed};
  if (manifest.base_digest_of(locked.target.name) != locked.base) {
    row.fail(
        {fmt::format("{} is for another base than the manifest's", lock_file_name), {"run `gpustack sync`"}});
    return row;
  }
  if (!environment.base) {
    row.fail(lack_of_base());
    return row;
  }
  PythonEnvironment base = with_folders(environment, environment.base->folders);
  base.python = environment.base->python;
  row.detail = fmt::format("{}, as {} records it", base.python.string(),
                           manifest.find_target(locked.target.name)->base_file);
  const BaseVerdict verdict = judge_base(base, manifest, locked);
  if (verdict.fault) row.fail(*verdict.fault);
  if (verdict.doubt) row.warn(*verdict.doubt);
  if (!unused.empty()) {
    row.notes.push_back(fmt::format("the project does not require its {}, so only --only checks {}",
                                    list_in_words({unused.begin(), unused.end()}),
                                    unused.size() == 1 ? "that" : "those"));
  }
  return row;
}

}  // namespace gpustack
