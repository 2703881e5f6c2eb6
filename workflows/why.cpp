#include "workflows/why.h"

#include <deque>
#include <utility>

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/frameworks.h"
#include "specs/name.h"
#include "workflows/build_scope.h"
#include "workflows/lock/lock.h"
#include "workflows/lock/lock_changes.h"
#include "workflows/lock/requests.h"

namespace gpustack {
namespace {

const LockedPackage* find_provider(const LockedTarget& target, const std::string& name) {
  if (const LockedPackage* package = target.find(name)) return package;
  for (const LockedPackage& package : target.packages) {
    if (family_of(package.name) == family_of(name)) return &package;
  }
  return nullptr;
}

/// For each requirement on `wanted`, the shortest way to it from the user's files.
std::vector<std::vector<std::string>> chains_to(const LockedPackage& wanted, const LockedTarget& target,
                                                const TargetGroup& group) {
  std::vector<std::vector<std::string>> chains;
  std::map<const LockedPackage*, std::vector<std::string>> paths;
  std::deque<const LockedPackage*> queue;
  const auto follow = [&](std::vector<std::string> path, const Requirement& requirement, bool is_added) {
    const LockedPackage* package = find_provider(target, requirement.name);
    if (package == &wanted) {
      path.push_back(requirement.to_string() + (is_added ? " (added by gpustack)" : ""));
      append_once(chains, path);
    } else if (package != nullptr && !paths.contains(package)) {
      path.push_back(package->name);
      paths[package] = std::move(path);
      queue.push_back(package);
    }
  };
  const MarkerEnvironment environment = target.target.platform.marker_environment();
  for (const bool is_manifest : {true, false}) {
    for (Requirement requirement : is_manifest ? group.frameworks : group.own_requirements) {
      if (!std::exchange(requirement.marker, {}).evaluate(environment)) continue;
      follow({is_manifest ? std::string(manifest_file_name) : "pyproject.toml"}, requirement,
             /*is_added=*/false);
    }
  }
  for (; !queue.empty(); queue.pop_front()) {
    const LockedPackage* package = queue.front();
    for (const std::string& text : package->dependencies)
      follow(paths.at(package), Requirement::parse(text), contains(package->added, text));
  }
  return chains;
}

/// `wanted` is the package that `name` stands for.
Refusal not_locked(const Project& project, const std::string& name, const std::string& wanted,
                   const std::optional<std::string>& asked) {
  std::vector<std::string> holders;
  std::vector<std::string> names;
  for (const LockedTarget& target : project.lock->targets) {
    for (const LockedPackage& package : target.packages) names.push_back(package.name);
    if (find_provider(target, wanted) != nullptr) holders.push_back(target.target.name);
  }
  const auto is_current = [&](const std::string& holder) {
    return project.manifest.find_target(holder) != nullptr;
  };
  if (!holders.empty()) {
    const auto current = std::ranges::find_if(holders, is_current);
    if (asked && !contains(holders, *asked) && current != holders.end()) {
      return {fmt::format("{} is locked for {}, but not for {}", name, list_in_words(holders), *asked),
              {fmt::format("run `{}`", shell_words({"gpustack", "why", name, "--target", *current}))}};
    }
    std::erase_if(holders, is_current);
    return {fmt::format("{} is locked for {}, which {} no longer has", name, list_in_words(holders),
                        manifest_file_name),
            {"run `gpustack lock`"}};
  }
  Refusal refusal{fmt::format("{} is not in {}", name, lock_file_name)};
  for (const ManifestTarget& entry : project.manifest.targets) {
    if (const BasePackage* there =
            entry.target.base ? entry.target.base->find(normalize_name(name)) : nullptr)
      refusal.hints.push_back(fmt::format("the base of {} has {}, which nothing locked requires",
                                          entry.target.name, there->to_string()));
  }
  if (!refusal.hints.empty()) return refusal;
  const auto nearest = nearest_spelling(name, names);
  if (nearest && *nearest != name) refusal.hints.push_back(fmt::format("did you mean `{}`?", *nearest));
  return refusal;
}

}  // namespace

std::variant<std::vector<Reasons>, Refusal> find_reasons(const Project& project, const std::string& name,
                                                         const std::optional<std::string>& target,
                                                         Reporter& reporter) {
  if (!project.lock) throw Error(fmt::format("there is no {}", lock_file_name), {"run `gpustack lock`"});
  if (target && find_locked_target(project.lock, *target) == nullptr) {
    throw Error(fmt::format("{} has no target named `{}`", lock_file_name, *target));
  }
  if (const auto staleness = find_staleness_without_uv_lock(project))
    reporter.warning(*staleness, {"run `gpustack lock`"});
  HttpClient http(project.http, reporter);
  IndexCatalog catalog(http, reporter, build_scope_of(project));
  const std::string wanted = expand_short_name(normalize_name(name));
  std::vector<Reasons> all;
  for (const TargetGroup& group : project.groups) {
    for (const Target& member : group.request.targets) {
      const LockedTarget* locked = find_locked_target(project.lock, member.name);
      if (locked == nullptr || member.name != target.value_or(member.name)) continue;
      const LockedPackage* package = find_provider(*locked, wanted);
      if (package == nullptr) continue;
      all.push_back(
          {member.name, *package, describe_build(*locked, *package), chains_to(*package, *locked, group)});
      reporter.status(fmt::format("Looking for other releases of {} for {}", package->name, member.name));
      try {
        catalog.set_backend_target(backend_target_of(group.request.targets, locked->packages));
        all.back().alternatives =
            find_alternatives(complete_request(project, group, {}, catalog), catalog, package->name);
      } catch (const Error& fault) {
        reporter.warning(fmt::format("newer releases could not be looked up: {}", fault.what()), {});
      }
    }
  }
  reporter.status("");
  if (all.empty()) return not_locked(project, name, wanted, target);
  return all;
}

}  // namespace gpustack
