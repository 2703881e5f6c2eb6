#include "workflows/lock/lock_changes.h"

#include <map>
#include <set>

#include "base/text.h"
#include "uv/build_identity.h"
#include "workflows/lock/requests.h"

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
    if (old != nullptr) change.before = describe_build(*before, *old);
    if (now != nullptr) change.after = describe_build(*after, *now);
    if (change.before == change.after && now->is_built_from_users_source() &&
        old->recipe_pin != now->recipe_pin) {
      *change.before += " at " + old->recipe_pin.substr(0, short_pin_length);
      *change.after += " at " + now->recipe_pin.substr(0, short_pin_length);
    }
    change.is_gpu_package = (old != nullptr && old->gpu) || (now != nullptr && now->gpu);
    if (change.before != change.after) changes.push_back(std::move(change));
  }
}

/// The old target of each new one that has one, by the new name. The surest signs are tried first.
std::map<std::string, const LockedTarget*> pair_targets(const Lock& before, const Lock& after) {
  const auto likeness = [](const LockedTarget& old, const LockedTarget& now) {
    if (old.target.name == now.target.name) return 4;
    return (is_same_machine(old.target, now.target) ? 2 : 0) + (old.stack_marker == now.stack_marker ? 1 : 0);
  };
  std::map<std::string, const LockedTarget*> pairs;
  std::set<const LockedTarget*> taken;
  for (int wanted = 4; wanted > 0; --wanted) {
    for (const LockedTarget& now : after.targets) {
      for (const LockedTarget& old : before.targets) {
        if (likeness(old, now) == wanted && !pairs.contains(now.target.name) && taken.insert(&old).second)
          pairs[now.target.name] = &old;
      }
    }
  }
  return pairs;
}

}  // namespace

std::vector<LockChange> find_lock_changes(const std::optional<Lock>& before, const Lock& after) {
  std::vector<LockChange> changes;
  std::map<std::string, const LockedTarget*> pairs;
  if (before) pairs = pair_targets(*before, after);
  std::set<const LockedTarget*> kept;
  for (const LockedTarget& now : after.targets) {
    const LockedTarget* old = pairs[now.target.name];
    kept.insert(old);
    compare_targets(now.target.name, old, &now, changes);
  }
  if (!before) return changes;
  for (const LockedTarget& old : before->targets) {
    if (!kept.contains(&old)) compare_targets(old.target.name, &old, nullptr, changes);
  }
  return changes;
}

std::string describe_build(const LockedTarget& target, const LockedPackage& package) {
  std::vector<std::string> traits;
  if (package.is_built_by_gpustack()) traits.emplace_back("recipe");
  if (package.is_of_base()) traits.emplace_back("base");
  if (const auto cuda = cuda_of_build(target, package); cuda && package.gpu && package.gpu->cuda)
    traits.push_back("CUDA " + cuda->to_string());
  return package.version.to_string() + (traits.empty() ? "" : " (" + join(traits, ", ") + ")");
}

}  // namespace gpustack
