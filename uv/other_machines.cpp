#include "uv/other_machines.h"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "base/url.h"

namespace gpustack {
namespace {

using Questions = std::set<std::pair<std::string, std::string>>;

constexpr std::size_t most_changes_shown = 20;

/// The usual ones, then each system and CPU that a marker names, and one of each that none does.
std::vector<Platform> platforms_for(const Questions& questions) {
  std::vector<Platform> platforms = {{"linux", "x86_64"},  {"linux", "aarch64"}, {"darwin", "arm64"},
                                     {"darwin", "x86_64"}, {"win32", "AMD64"},   {"win32", "ARM64"},
                                     {"linux", "riscv64"}, {"freebsd", "x86_64"}};
  for (const auto& [variable, value] : questions) {
    if (variable == "sys_platform" && find_by(platforms, &Platform::system, value) == nullptr)
      platforms.push_back({value, "x86_64"});
    if (variable == "platform_machine" && find_by(platforms, &Platform::cpu, value) == nullptr)
      platforms.push_back({"linux", value});
  }
  return platforms;
}

/// The oldest that the project allows, and those at and after each version that a marker names.
std::vector<Version> pythons_for(const Questions& questions, const Workspace& workspace,
                                 const UvLock& uv_lock) {
  const auto is_outside = [&](const Version& python) {
    return !workspace.requires_python().contains(python) || !uv_lock.requires_python().contains(python);
  };
  std::vector<Version> pythons = workspace.allowed_pythons();
  std::erase_if(pythons, is_outside);
  const std::vector<Version> allowed = pythons;
  pythons.resize(std::min<std::size_t>(pythons.size(), 1));
  for (const auto& [variable, value] : questions) {
    const auto named =
        variable.starts_with("python_") ? Version::parse(replace_all(value, ".*", "")) : std::nullopt;
    if (!named) continue;
    if (!is_outside(*named)) pythons.push_back(*named);
    if (const auto next = std::ranges::upper_bound(allowed, *named); next != allowed.end())
      pythons.push_back(*next);
  }
  sort_unique(pythons);
  return pythons;
}

/// Changes to a CPython's variables: none, PyPy, and each kernel that the project asks about.
std::vector<MarkerEnvironment> variations_for(const Questions& questions, const Lock& lock) {
  Questions of_targets;
  for (const LockedTarget& locked : lock.targets) of_targets.merge(locked.stack_marker.questions());
  std::set<MarkerEnvironment> variations = {MarkerEnvironment()};
  for (const auto& [variable, value] : questions) {
    if (variable == "implementation_name" || variable == "platform_python_implementation")
      variations.insert(
          MarkerEnvironment{{"implementation_name", "pypy"}, {"platform_python_implementation", "PyPy"}});
    if ((variable == "platform_release" || variable == "platform_version") &&
        !of_targets.contains({variable, value}))
      variations.insert(MarkerEnvironment{std::pair(variable, value)});
  }
  return {variations.begin(), variations.end()};
}

/// One of each kind that is no target, as far as these questions tell machines apart.
std::vector<std::pair<Platform, MarkerEnvironment>> other_machines(const Workspace& workspace,
                                                                   const Lock& lock, const UvLock& uv_lock,
                                                                   Questions questions) {
  for (const LockedTarget& locked : lock.targets) questions.merge(locked.stack_marker.questions());
  const std::vector<Version> pythons = pythons_for(questions, workspace, uv_lock);
  std::vector<std::pair<Platform, MarkerEnvironment>> machines;
  for (const MarkerEnvironment& variation : variations_for(questions, lock)) {
    for (Platform platform : platforms_for(questions)) {
      for (const Version& python : pythons) {
        platform.python = python;
        MarkerEnvironment environment = variation;
        environment.merge(platform.marker_environment());
        if (std::ranges::none_of(lock.targets, [&](const LockedTarget& locked) {
              return locked.stack_marker.evaluate(environment);
            }))
          machines.emplace_back(platform, std::move(environment));
      }
    }
  }
  return machines;
}

/// Each section alone, and then as many together as can be.
std::vector<std::pair<std::string, Selection>> choices_of(const Workspace& workspace, const Lock& lock) {
  std::vector<std::pair<std::string, Selection>> choices;
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) {
      const SectionName name{member.name, section.kind, section.name};
      choices.emplace_back(name == SectionName{workspace.root().name} ? "" : describe(workspace, name),
                           with_implied_sections(workspace, name));
    }
  }
  if (workspace.conflicts.empty()) return choices;
  for (Selection& selection : installable_selections(workspace, lock.targets.front().target, {}))
    choices.emplace_back("several extras and groups", std::move(selection));
  return choices;
}

using Installed = std::map<std::string_view, const UvPackage*>;

Installed by_name(const std::map<const UvPackage*, bool>& packages) {
  Installed installed;
  for (const auto& entry : packages) {
    // A choice that conflicts with itself has several, and uv refuses it anyway.
    const UvPackage*& known = installed[entry.first->name];
    if (known == nullptr ||
        std::pair(known->version, known->location) < std::pair(entry.first->version, entry.first->location))
      known = entry.first;
  }
  return installed;
}

/// A package with no file for the machine makes uv refuse it. Its Python stands for those after it too.
bool is_refused(const Installed& installed, Platform platform, const std::vector<Version>& pythons) {
  const Version first = platform.python;
  platform.glibc = any_glibc;
  return std::ranges::all_of(pythons, [&](const Version& python) {
    platform.python = python;
    const WheelTags tags(platform);
    return platform.python_version() < series_of(first) ||
           std::ranges::any_of(installed, [&](const auto& entry) {
             return !entry.second->has_wheel(tags) && !entry.second->may_be_built();
           });
  });
}

std::vector<MachineChange> differences(const Installed& before, const Installed& after) {
  std::vector<MachineChange> changes;
  for (const auto& [name, old] : before) {
    const auto found = after.find(name);
    if (found == after.end()) {
      changes.push_back({.text = fmt::format("{} {} is no longer installed", name, old->version)});
    } else if (const UvPackage& now = *found->second; now.location != old->location) {
      changes.push_back(
          {.text = hide_credentials(fmt::format("{} {} from {} -> {} from {}", name, old->version,
                                                old->location, now.version, now.location)),
           .kind = MachineChange::Kind::source});
    } else if (now.version != old->version) {
      changes.push_back({.text = fmt::format("{} {} -> {}", name, old->version, now.version),
                         .kind = MachineChange::Kind::version});
    }
  }
  for (const auto& [name, now] : after) {
    if (!before.contains(name))
      changes.push_back({.text = fmt::format("{} {} is added", name, now->version)});
  }
  return changes;
}

}  // namespace

std::vector<MachineChange> find_machine_changes(const Workspace& workspace, const Lock& lock,
                                                const UvLock& before, const UvLock& after) {
  if (before.text() == after.text()) return {};
  Questions questions = before.questions();
  questions.merge(after.questions());
  const auto choices = choices_of(workspace, lock);
  const std::vector<Version> pythons = workspace.allowed_pythons();
  std::vector<MachineChange> changes;
  for (const auto& entry : before.packages()) {
    const UvPackage& old = entry.second;
    const auto now = after.packages().find(old.name);
    if (!old.is_member || now == after.packages().end() || now->second.source == old.source) continue;
    changes.push_back({{"linux", "x86_64", pythons.at(0)},
                       "",
                       fmt::format("{} {} -> {}", old.name, old.source, now->second.source),
                       MachineChange::Kind::source});
  }
  for (const auto& [platform, environment] : other_machines(workspace, lock, before, std::move(questions))) {
    UvLock::Machine old(before, environment);
    UvLock::Machine now(after, environment);
    if (!old.is_supported()) continue;
    std::set<std::string> told;
    for (const auto& [label, selection] : choices) {
      const Installed installed = by_name(old.installs(selection));
      std::vector<MachineChange> found = differences(installed, by_name(now.installs(selection)));
      if (found.empty() || is_refused(installed, platform, pythons)) continue;
      for (MachineChange& change : found) {
        change.machine = platform;
        change.section = label;
        if (told.insert(change.text).second) changes.push_back(std::move(change));
      }
    }
  }
  return changes;
}

std::vector<const UvPackage*> packages_of_other_machines(const Workspace& workspace, const Lock& lock,
                                                         const UvLock& uv_lock) {
  std::vector<UvLock::Machine> machines;
  for (const auto& other : other_machines(workspace, lock, uv_lock, uv_lock.questions()))
    machines.emplace_back(uv_lock, other.second);
  std::vector<const UvPackage*> packages;
  for (const auto& entry : uv_lock.packages()) {
    if (std::ranges::any_of(machines,
                            [&](UvLock::Machine& machine) { return machine.is_meant(entry.second); }))
      packages.push_back(&entry.second);
  }
  return packages;
}

std::string describe_machine_changes(const Workspace& workspace, const std::vector<MachineChange>& changes) {
  const std::vector<Version> allowed = workspace.allowed_pythons();
  std::set<std::string> told;
  std::vector<std::pair<std::string, std::vector<std::string>>> rows;
  for (const MachineChange& change : changes) {
    std::string text = change.text + (change.section.empty() ? "" : ", with " + change.section);
    // Each machine's oldest Python comes first.
    if (!told.insert(change.machine.name() + text).second) continue;
    if (change.machine.python != allowed.front())
      text += ", from Python " + change.machine.python_version().to_string();
    auto row = std::ranges::find_if(rows, [&](const auto& known) { return known.first == text; });
    if (row == rows.end()) row = rows.insert(row, {text, {}});
    row->second.push_back(change.machine.name());
  }
  std::string lines;
  for (std::size_t at = 0; at < std::min(rows.size(), most_changes_shown); ++at) {
    std::vector<std::string>& machines = rows[at].second;
    if (machines.size() > 5)
      machines = {machines[0], machines[1], machines[2], fmt::format("{} more", machines.size() - 3)};
    lines += fmt::format("\n  {}: {}", list_in_words(machines), rows[at].first);
  }
  if (rows.size() > most_changes_shown)
    lines += fmt::format("\n  and {} more", rows.size() - most_changes_shown);
  return lines;
}

}  // namespace gpustack
