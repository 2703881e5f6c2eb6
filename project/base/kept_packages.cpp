#include "project/base/kept_packages.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "platforms/cuda_libraries.h"

namespace gpustack {
namespace {

bool is_kept(const BasePackage& package, const Request& request) {
  const bool has_source = std::ranges::any_of(request.direct, [&](const auto& entry) {
    return entry.second.of_base == nullptr && family_of(entry.first) == family_of(package.name);
  });
  if (has_source && package.name == torch_name()) {
    const Target& target = request.targets.front();
    throw Error(fmt::format("the project gives {} a source of its own, and {} has its base's", package.name,
                            target.name),
                {fmt::format("keep that source off the target, with the marker \"{}\"",
                             target.platform.marker().negated().to_string())});
  }
  return !has_source && !request.base_choices.replace.covers(package.name) &&
         (package.role != BasePackage::Role::ordinary || request.base_choices.keep.covers(package.name));
}

/// As jax's plugin is, which a base has without being asked for the extra.
bool is_its_gpu_half(const std::string& package, const Requirement& requirement) {
  const Framework* framework = find_framework(package);
  return framework != nullptr && std::ranges::any_of(framework->cuda_extras, [&](const auto& extra) {
           return contains(requirement.marker.extras(), extra.second);
         });
}

/// A base works as it stands, so what it does not meet itself is not asked of the lock either. Nor are
/// NVIDIA's libraries, which would each cost entries in pyproject.toml.
Metadata metadata_in_base(const BasePackage& package, const Version& version, const Request& request) {
  Metadata metadata{.name = package.name, .version = version, .is_static = true};
  const MarkerEnvironment environment = request.targets.front().platform.marker_environment();
  for (Requirement& requirement : package.parsed_requirements()) {
    append(metadata.extras, requirement.marker.extras());
    const DirectPackage* kept = request.kept_as(requirement.name);
    const BasePackage* there = kept != nullptr ? kept->of_base : request.base()->find(requirement.name);
    const bool is_optional =
        !requirement.marker.extras().empty() && !requirement.marker.evaluate(environment);
    if (there == nullptr && !is_optional) continue;
    if (kept != nullptr && is_cuda_library_package(there->name)) continue;
    if (there != nullptr && (kept != nullptr || !is_optional) &&
        !requirement.specifiers.contains(kept != nullptr ? kept->metadata.version : there->version))
      requirement.specifiers = {};
    // A pin would leave nothing to replace it with.
    if (request.base_choices.replace.covers(requirement.name) &&
        requirement.specifiers.to_string().starts_with("=="))
      requirement.specifiers = {};
    if (kept != nullptr && is_its_gpu_half(package.name, requirement))
      metadata.requirements.push_back({.name = requirement.name});
    metadata.requirements.push_back(std::move(requirement));
  }
  sort_unique(metadata.extras);
  return metadata;
}

}  // namespace

void add_kept_packages(Request& request) {
  if (request.base() == nullptr) return;
  for (const BasePackage& package : request.base()->packages) {
    if (!is_kept(package, request)) continue;
    const bool is_released = request.base_choices.as_release.covers(package.name);
    request.direct[package.name] = {
        .metadata = {.name = package.name,
                     .version = is_released ? as_release(package.version) : package.version},
        .of_base = &package};
  }
  for (auto& [name, kept] : request.direct) {
    if (kept.of_base != nullptr)
      kept.metadata = metadata_in_base(*kept.of_base, kept.metadata.version, request);
  }
}

}  // namespace gpustack
