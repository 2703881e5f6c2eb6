#include "runtime/environment/torch_audit.h"

#include "base/text.h"
#include "platforms/frameworks.h"
#include "platforms/package_rules.h"
#include "wheels/read_facts.h"

namespace gpustack {

TorchAudit::TorchAudit(const InstalledGpuPackages& gpu_packages, const Cures& cures)
    : gpu_packages_(gpu_packages), cures_(cures) {
  const InstalledPackage* torch = gpu_packages.find(torch_name());
  const auto imports = [](const InstalledPackage& package) { return !package.facts.torch_imports.empty(); };
  if (torch == nullptr || std::ranges::none_of(gpu_packages.packages, imports)) return;
  // Without torch's own libraries, every symbol would seem to be missing.
  const PackageRules rules = package_rules(torch_name(), std::nullopt);
  if (std::ranges::none_of(torch->binaries,
                           [&](const auto& file) { return rules.torch_itself.matches(file.path); }))
    return;
  try {
    exports_ = TorchExports::of(read_torch_exports(
        transformed(torch->binaries, [&](const auto& file) { return torch->path_of(file); })));
  } catch (const Error&) {
    // torch's own row tells of its damage.
    return;
  }
}

std::optional<Refusal> TorchAudit::judge_cuda(const InstalledPackage& package) const {
  const InstalledPackage* beneath = gpu_packages_.framework_beneath(package);
  if (beneath == nullptr || !package.facts.links_torch || !package.facts.cuda || !beneath->facts.cuda ||
      package.facts.cuda->major == beneath->facts.cuda->major)
    return std::nullopt;
  return Refusal{
      fmt::format("{} is built for CUDA {}, and {} for CUDA {}", package.distribution.to_string(),
                  package.facts.cuda->major, beneath->distribution.to_string(), beneath->facts.cuda->major),
      {cures_.list(package.distribution.name)}};
}

std::optional<Refusal> TorchAudit::judge_symbols(const InstalledPackage& package) const {
  if (!exports_.has_digest) return std::nullopt;
  std::vector<std::string> lacking = package.facts.torch_imports;
  std::erase_if(lacking, [&](const std::string& symbol) { return exports_.has(symbol); });
  if (lacking.empty()) return std::nullopt;
  return Refusal{
      fmt::format("{} was built for another torch: {} lacks {}{}", package.distribution.to_string(),
                  gpu_packages_.find(torch_name())->distribution.to_string(),
                  symbol_in_words(lacking.front()),
                  lacking.size() > 1 ? " and " + count_of(lacking.size() - 1, "other symbol") : ""),
      {cures_.list(package.distribution.name)}};
}

}  // namespace gpustack
