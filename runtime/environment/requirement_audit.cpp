#include "runtime/environment/requirement_audit.h"

#include "base/text.h"
#include "platforms/cuda_labels.h"
#include "platforms/cuda_libraries.h"
#include "platforms/platform.h"
#include "system/host.h"

namespace gpustack {

void judge_requirements(const InstalledPackage& package, const InstalledGpuPackages& gpu_packages,
                        const PythonEnvironment& environment, const Cures& cures, CheckRow& row) {
  const MarkerEnvironment markers =
      Platform{.cpu = this_host().cpu, .python = environment.python_version}.marker_environment();
  std::vector<Requirement> unmet;
  std::vector<std::string> lines;
  for (Requirement requirement : package.metadata.requirements) {
    if (!requirement.url.empty() || !requirement.marker.evaluate(markers)) continue;
    requirement.marker = {};
    const std::string& name = requirement.name;
    const Distribution* installed = environment.find(name);
    // A library may as well come from the system, and its own verdict says when it does not.
    const bool is_unmet = installed == nullptr
                              ? mentions_gpu(name) && !is_cuda_library_package(name)
                              : (is_cuda_library_package(name) || gpu_packages.find(name) != nullptr) &&
                                    !requirement.specifiers.contains(installed->version);
    if (!is_unmet) continue;
    lines.push_back(fmt::format(
        "it requires {}, and {}", requirement.to_string(),
        installed != nullptr ? installed->version.to_string() + " is installed" : "that is not installed"));
    unmet.push_back(std::move(requirement));
  }
  if (unmet.empty()) return;
  row.warn({join(lines, "; "), {"run " + cures.pip("install", transformed(unmet, &Requirement::to_string))}});
}

}  // namespace gpustack
