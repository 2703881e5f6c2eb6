// Completes the resolver's request for a group of targets. Most of it decides which versions to keep from
// the old gpu-stack.lock and from uv.lock.

#include "workflows/lock/requests.h"

#include "base/text.h"
#include "platforms/frameworks.h"
#include "project/base/kept_packages.h"
#include "project/target_groups.h"
#include "project/torch_sources.h"
#include "recipes/offers.h"
#include "system/process/uv.h"
#include "uv/verify_lock.h"
#include "workflows/build_settings.h"

namespace gpustack {
namespace {

/// The old lock's target for a group: one of the same name, else, for a renamed one, of the same environment.
const LockedTarget* find_predecessor(const Project& project, const TargetGroup& group) {
  if (!project.lock) return nullptr;
  for (const Target& target : group.request.targets) {
    if (const LockedTarget* locked = find_locked_target(project.lock, target.name)) return locked;
  }
  const auto same_stack = project.lock->targets_of_stack(group.stack_marker);
  return same_stack.empty() ? nullptr : same_stack.front();
}

/// A stack that several targets share suits the oldest CUDA among them, so an edit to one, or its leaving,
/// counts for all.
bool has_same_machines(const Project& project, const LockedTarget& old, const TargetGroup& group) {
  MajorMinor oldest_before = old.target.cuda;
  for (const LockedTarget* sharing : project.lock->targets_of_stack(old.stack_marker))
    oldest_before = std::min(oldest_before, sharing->target.cuda);
  MajorMinor oldest_now = group.request.targets.front().cuda;
  bool has_old_machine = false;
  for (const Target& target : group.request.targets) {
    const LockedTarget* before = find_locked_target(project.lock, target.name);
    if (before != nullptr && !is_same_machine(before->target, target)) return false;
    has_old_machine |= is_same_machine(old.target, target);
    oldest_now = std::min(oldest_now, target.cuda);
  }
  return has_old_machine && oldest_now == oldest_before;
}

/// uv.lock's build was chosen for no target. Its release is worth keeping even where the build is not: when
/// no index has it, when the manifest asks for another CUDA, and when its CUDA does not know the GPU.
void adapt_adopted_build(const Request& request, Version& version) {
  const std::vector<Target>& targets = request.targets;
  const auto cuda = variant_cuda(version.local());
  if (version.is_prerelease() || (!cuda && version.local() != "cpu")) return;
  if (std::ranges::none_of(request.vendors,
                           [](const VendorIndex& vendor) { return !vendor.packages.patterns.empty(); })) {
    version = version.without_local();
    return;
  }
  const Target& oldest = *std::ranges::min_element(targets, {}, &Target::cuda);
  const bool is_unwanted =
      cuda && std::ranges::any_of(targets, [&](const Target& target) {
        return *cuda < target.hardware.first_cuda || (oldest.cuda_is_explicit && *cuda != oldest.cuda);
      });
  if (is_unwanted)
    version = *Version::parse(version.without_local().to_string() + "+" + variant_name(oldest.cuda));
}

std::map<std::string, Preference> old_versions(const Project& project, const TargetGroup& group) {
  auto held_by_uv = uv_lock_preferences(project, group);
  if (!held_by_uv) return {};
  std::map<std::string, Preference> preferences = std::move(*held_by_uv);
  if (!project.lock) {
    for (auto& entry : preferences) {
      if (find_framework(entry.first) != nullptr) adapt_adopted_build(group.request, entry.second.version);
    }
    return preferences;
  }
  const LockedTarget* old = find_predecessor(project, group);
  const bool keeps_gpu_pins = old != nullptr && has_same_machines(project, *old, group);
  // uv.lock's GPU packages came from the old lock or were chosen for no target, so they are no preference.
  for (const LockedTarget& locked : project.lock->targets) {
    for (const LockedPackage& package : locked.packages) {
      if (!package.is_pinned) continue;
      preferences.erase(package.name);
      for (const std::string& twin : package.stands_in_for) preferences.erase(twin);
    }
  }
  if (old == nullptr) return preferences;
  for (const LockedPackage& package : old->packages) {
    if (package.is_of_base() || (package.is_pinned && !keeps_gpu_pins)) continue;
    // An upgrade made with uv stands, as does one of ours that uv has yet to follow.
    const auto theirs = preferences.find(package.name);
    if (theirs != preferences.end() && theirs->second.version != package.version &&
        (theirs->second.version < package.version) == group.request.wants_lowest(package.name)) {
      continue;
    }
    preferences[package.name] = {package.version, package.file_name, package.index,
                                 package.is_built_by_gpustack(), package.is_pinned};
  }
  return preferences;
}

/// Each other version would hide the base's from the base's own packages. One that a lock on this very base
/// has moved stays moved.
void prefer_base_versions(const Project& project, const TargetGroup& group, Request& request) {
  const Inventory* base = request.base();
  if (base == nullptr) return;
  const LockedTarget* old = find_predecessor(project, group);
  for (const BasePackage& package : base->packages) {
    const LockedPackage* locked =
        old != nullptr && old->base == base->digest ? old->find(package.name) : nullptr;
    const bool has_moved = locked != nullptr && !locked->is_of_base() && locked->version != package.version;
    if (has_moved || request.base_choices.replace.covers(package.name) ||
        gpu_twin(package.name, default_cuda().major))
      continue;
    Preference& preference = request.preferences[package.name];
    if (preference.version != package.version) preference = {package.version};
  }
}

/// An override also lifts the bound that ties an extension to its torch. So when it moves torch, they move
/// too.
void release_extensions_with_torch(Request& request) {
  const auto torch = request.preferences.find(torch_name());
  const MarkerEnvironment environment = request.targets.front().platform.marker_environment();
  const auto moves_it = [&](const Requirement& wish) {
    return wish.name == torch->first && wish.marker.evaluate(environment) &&
           !wish.specifiers.contains(torch->second.version);
  };
  if (torch == request.preferences.end() || std::ranges::none_of(request.overrides, moves_it)) return;
  for (const Framework& framework : known_frameworks()) {
    if (framework.links_torch) request.preferences.erase(framework.name);
  }
}

void apply_upgrades(const Upgrades& upgrades, Request& request) {
  if (upgrades.packages.empty()) return;
  std::erase_if(request.preferences, [&](const auto& entry) { return upgrades.names(entry.first); });
  // An upgraded package is decided first, so that locked packages give way to it.
  std::stable_partition(request.requirements.begin(), request.requirements.end(),
                        [&](const Requirement& requirement) { return upgrades.names(requirement.name); });
  for (const Requirement& upgrade : upgrades.packages) {
    if (!upgrade.specifiers.empty()) request.constraints.push_back(upgrade);
  }
}

/// The best CUDA for a target may be that of an older release than the one it has. An upgrade does not go
/// there.
void add_floors(const Project& project, const TargetGroup& group, Request& request) {
  const LockedTarget* old = find_predecessor(project, group);
  if (old == nullptr || !has_same_machines(project, *old, group) ||
      old->target.cuda_is_explicit != request.targets.front().cuda_is_explicit)
    return;
  for (const LockedPackage& package : old->packages) {
    const Framework* framework = find_framework(package.name);
    if (framework == nullptr || !framework->per_cuda_minor || package.version.is_prerelease() ||
        request.preferences.contains(package.name) || request.wants_lowest(package.name))
      continue;
    request.floors[framework->family] = package.version.without_local();
  }
}

/// An index that the old lock relies on is no longer optional.
void insist_on_used_vendors(const Project& project, Request& request) {
  if (!project.lock) return;
  for (VendorIndex& vendor : request.vendors) {
    for (const LockedTarget& target : project.lock->targets) {
      for (const LockedPackage& package : target.packages) {
        if (package.index.starts_with(vendor.index.url)) vendor.index.is_built_in = false;
      }
    }
  }
}

}  // namespace

bool is_same_machine(const Target& left, const Target& right) {
  return left.hardware.name == right.hardware.name && left.hardware.capability == right.hardware.capability &&
         left.platform.cpu == right.platform.cpu && left.cuda == right.cuda && left.driver == right.driver &&
         left.nightly == right.nightly;
}

BackendTarget backend_target_of(const std::vector<Target>& targets,
                                const std::vector<LockedPackage>& packages) {
  std::vector<std::string> gpus =
      transformed(targets, [](const Target& target) { return target.hardware.capability.to_string(); });
  sort_unique(gpus);
  BackendTarget target{.cuda = std::ranges::min(transformed(targets, &Target::cuda)),
                       .gpus = join(gpus, ";")};
  if (const LockedPackage* torch = find_by(packages, &LockedPackage::name, torch_name())) {
    target.torch = torch->version.to_string();
    if (torch->gpu) target.cuda = torch->gpu->cuda.value_or(target.cuda);
  }
  return target;
}

Request complete_request(const Project& project, const TargetGroup& group, const Upgrades& upgrades,
                         IndexCatalog& catalog) {
  Request request = group.request;
  if (project.uses_builtin_index) request.indexes.push_back({.url = uv_builtin_index(project.http.offline)});
  // A source that sends torch to PyPI is the counterpart of those that send it to cu128, and gives way as
  // they do.
  std::erase_if(request.pinned_indexes, [&](const auto& pin) {
    return is_of_torch_family(pin.first) && !request.indexes.empty() &&
           pin.second.url == request.indexes.back().url;
  });
  request.place_of = [&](const Requirement& requirement) {
    return find_place(project.workspace, group, {}, requirement);
  };
  request.recipe_packages = recipe_packages(project.root);
  request.recipe_offer = [&project, targets = request.targets](const std::string& package,
                                                               const std::optional<SourceSurvey>& survey) {
    return recipe_offer(project.root, recipe_in(project, package, survey), targets);
  };
  read_sources(project, group, upgrades, catalog, request);
  add_kept_packages(request);
  insist_on_used_vendors(project, request);
  if (!upgrades.all) request.preferences = old_versions(project, group);
  prefer_base_versions(project, group, request);
  release_extensions_with_torch(request);
  apply_upgrades(upgrades, request);
  if (upgrades.all || !upgrades.packages.empty()) add_floors(project, group, request);
  return request;
}

}  // namespace gpustack
