#include "uv/build_identity.h"

#include "base/text.h"
#include "platforms/frameworks.h"

namespace gpustack {

const LockedPackage* torch_beneath(const LockedTarget& target, const LockedPackage& package) {
  const std::string& torch = torch_name();
  for (const std::string& dependency : package.dependencies) {
    if (Requirement::parse(dependency).name == torch) return target.find(torch);
  }
  return nullptr;
}

std::optional<MajorMinor> cuda_of_build(const LockedTarget& target, const LockedPackage& package) {
  const LockedPackage* torch = package.is_built_by_gpustack() ? torch_beneath(target, package) : nullptr;
  if (torch != nullptr && torch->gpu && torch->gpu->cuda) return torch->gpu->cuda;
  return package.gpu ? package.gpu->cuda : std::nullopt;
}

BuildIdentity identity_of_build(const Lock& lock, const LockedTarget& target, const LockedPackage& package) {
  const std::string& pin = package.recipe_pin.empty() ? package.sha256 : package.recipe_pin;
  // A hash means the same through any mirror. A tag means something only with its repository.
  const bool is_hash = pin.size() >= 40 && pin.find_first_not_of("0123456789abcdef") == std::string::npos;
  BuildIdentity identity{.package = package.name,
                         .version = package.version,
                         .recipe_digest = package.recipe_digest,
                         .source = is_hash ? pin : package.url + " " + pin,
                         .cuda = target.target.cuda,
                         .cpu = target.target.platform.cpu,
                         .python = target.target.platform.python_version(),
                         .base = target.base};
  for (const LockedTarget* sharing : lock.targets_of_stack(target.stack_marker)) {
    identity.gpus.push_back(sharing->target.hardware.capability);
    identity.cuda = std::min(identity.cuda, sharing->target.cuda);
  }
  sort_unique(identity.gpus);
  identity.cuda = cuda_of_build(target, package).value_or(identity.cuda);
  if (const LockedPackage* torch = torch_beneath(target, package))
    identity.torch = torch->version.to_string() + " " + torch->sha256;
  for (const std::string& name : package.built_against) {
    if (const LockedPackage* other = target.find(name))
      identity.beside.push_back(name + "==" + other->version.to_string());
  }
  return identity;
}

}  // namespace gpustack
