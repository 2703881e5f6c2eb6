#include "workflows/lock/lock_changes.h"

#include <set>

#include "base/text.h"

namespace gpustack {
namespace {

constexpr std::size_t short_pin_length = 7;

void compare_targets(const std::string& name, const LockedTarget* before, const LockedTarget* after,
                     std::vector<LockChange>& changes) {
  std::set<std::string> names;
  for (const LockedTarget* target : {before, after}) {
    if (target == nullptr) continue;
    for (const LockedPackage& package : target->packages) names.insert(package.name);
  }
  for (const std::string& package : names) {
    const LockedPackage* old = before != nullptr ? before->find(package) : nullptr;
    const LockedPackage* now = after != nullptr ? after->find(package) : nullptr;
    LockChange change{name, package};
    if (old != nullptr) change.before = describe_build(*old);
    if (now != nullptr) change.after = describe_build(*now);
    if (change.before == change.after && now->is_built_from_users_source() &&
        old->recipe_pin != now->recipe_pin) {
      *change.before += " at " + old->recipe_pin.substr(0, short_pin_length);
      *change.after += " at " + now->recipe_pin.substr(0, short_pin_length);
    }
    change.is_gpu_package = (old != nullptr && old->gpu) || (now != nullptr && now->gpu);
    if (change.before != change.after) changes.push_back(std::move(change));
  }
}

}  // namespace

std::vector<LockChange> find_lock_changes(const std::optional<Lock>& before, const Lock& after) {
  std::vector<LockChange> changes;
  std::set<std::string> kept;
  for (const LockedTarget& now : after.targets) {
    kept.insert(now.target.name);
    compare_targets(now.target.name, find_locked_target(before, now.target.name), &now, changes);
  }
  if (!before) return changes;
  for (const LockedTarget& old : before->targets) {
    if (!kept.contains(old.target.name)) compare_targets(old.target.name, &old, nullptr, changes);
  }
  return changes;
}

std::string describe_build(const LockedPackage& package) {
  std::vector<std::string> traits;
  if (package.is_built_by_gpustack()) traits.emplace_back("recipe");
  if (package.is_of_base()) traits.emplace_back("base");
  if (package.gpu && package.gpu->cuda) traits.push_back("CUDA " + package.gpu->cuda->to_string());
  return package.version.to_string() + (traits.empty() ? "" : " (" + join(traits, ", ") + ")");
}

}  // namespace gpustack
