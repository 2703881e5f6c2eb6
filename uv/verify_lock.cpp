// Checks that plain uv would install the locked builds on each target, by evaluating uv.lock's markers. It
// runs no uv, so `lock --check` and every `sync` can afford it.

#include "uv/verify_lock.h"

#include "base/text.h"
#include "base/url.h"
#include "platforms/cuda_labels.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"
#include "project/pyproject/tags.h"
#include "project/toml_values.h"
#include "uv/files.h"
#include "uv/stack.h"

namespace gpustack {
namespace {

bool is_generated(const UvPackage& package) { return package.location.starts_with(generated_folder_name); }

/// An alias, or a stand-in for a base's package.
bool installs_nothing(const UvPackage& package) {
  return is_generated(package) && package.source == "virtual";
}

std::string describe_unwanted(const UvPackage& package, const LockedTarget& locked) {
  return fmt::format("uv.lock has {} {} for {}, and gpu-stack.lock does not", package.name, package.version,
                     locked.target.name);
}

/// Goes by the file rather than by its index, which a mirror may stand in for.
bool lists_the_locked_file(const UvPackage& in_uv, const LockedPackage& package) {
  if (!package.sha256.empty() && in_uv.files.find(package.sha256) != std::string_view::npos) return true;
  // uv records no hash where the index gives none.
  const std::string name = url_file_name(package.url);
  for (const std::string_view line : split(in_uv.files, '\n')) {
    if (percent_decode(line).find(name) != std::string::npos)
      return line.find("sha256:") == std::string_view::npos;
  }
  return false;
}

bool is_the_locked_build(const UvPackage& in_uv, const LockedPackage& package) {
  if (package.has_generated_tree() != is_generated(in_uv)) return false;
  // Another index may be a mirror, or may have a stranger's package of the same name and version.
  const bool is_ordinary = !package.is_pinned && package.vendor.empty();
  if (package.has_generated_tree() || (is_ordinary && in_uv.location == package.index)) return true;
  return lists_the_locked_file(in_uv, package);
}

std::optional<Disagreement> compare_package(const LockedTarget& locked, const LockedPackage& package,
                                            const UvLock& uv_lock, const UvSelection& selection) {
  using Kind = Disagreement::Kind;
  const std::string version = package.version.to_string();
  const auto differs = [&](Kind kind, std::string_view instead) {
    return Disagreement{kind, &locked, &package, package.is_pinned,
                        fmt::format("gpu-stack.lock has {} {} for {}, and uv.lock {}", package.name, version,
                                    locked.target.name, instead)};
  };
  const auto [first, last] = selection.equal_range(package.name);
  // With conflicts, a dependency may hold only when several extras are chosen at once.
  if (first == last && uv_lock.has_conflicts() && uv_lock.has_version(package.name, version))
    return std::nullopt;
  if (first == last) return differs(Kind::absent, "does not");
  // uv moves a git source by itself. The version of any other source may come from the state of its folder.
  if ((package.is_users_source() && !package.url.starts_with("git+")) || package.varies) return std::nullopt;
  for (auto entry = first; entry != last; ++entry) {
    const UvPackage& in_uv = *entry->second.first;
    if (!in_uv.version.empty() && Version::parse(in_uv.version) != package.version)
      return differs(Kind::other_version, fmt::format("has {}", in_uv.version));
    if (!package.is_users_source() && !is_the_locked_build(in_uv, package)) {
      return differs(Kind::other_build, fmt::format("has another build, from {}", in_uv.location));
    }
  }
  return std::nullopt;
}

/// The lock has all that a backend's extras require, and only uv.lock knows their names.
void add_dynamic_extras(const Workspace& workspace, const UvLock& uv_lock, Selection& selection) {
  for (const LocalProject& member : workspace.members) {
    const auto package = uv_lock.packages().find(member.name);
    if (!member.has_dynamic_requirements || package == uv_lock.packages().end()) continue;
    for (const UvPackage::Dependency& dependency : package->second.dependencies) {
      if (dependency.kind == Section::Kind::extra &&
          member.find_section(dependency.kind, dependency.section) == nullptr)
        selection.insert({member.name, dependency.kind, std::string(dependency.section)});
    }
  }
}

bool is_gpu_package_or_twin(std::string_view name) {
  return find_framework(name) != nullptr || family_of(name) != name;
}

/// uv.lock repeats the settings that it was made with. Of the user's, uv may drop those that can never hold.
bool was_made_with(const UvLock& uv_lock, const Project& project) {
  const LocalProject& root = project.workspace.root();
  if (project.format_1_pyproject) return !uv_lock.environments().empty();
  const TomlValue pyproject = parse_toml(root.text, pyproject_file_name);
  return std::ranges::all_of(read_tags(root.text, pyproject, {}), [&](const TaggedValue& tagged) {
    return tagged.role != TaggedValue::Role::owned || tagged.path.back() != "constraint-dependencies" ||
           uv_lock.has_constraint_on(read_requirement(*tagged.value).name);
  });
}

bool has_same_resolution(const UvLock& uv_lock, const Request& request) {
  constexpr std::array<std::string_view, 3> names = {"highest", "lowest", "lowest-direct"};
  return uv_lock.resolution() == names.at(static_cast<std::size_t>(request.resolution));
}

bool has_same_prereleases(const UvLock& uv_lock, const Request& request) {
  return (uv_lock.prerelease() == "allow") == (request.prereleases == Request::Prereleases::allow) &&
         (uv_lock.prerelease() == "disallow") == (request.prereleases == Request::Prereleases::disallow);
}

}  // namespace

UvSelection installed_on(const Workspace& workspace, const LockedTarget& locked, const UvLock& uv_lock) {
  UvLock::Machine machine(uv_lock, marker_environment_of(locked));
  UvSelection installed;
  for (Selection selection : installable_selections(workspace, locked.target, locked.sections)) {
    // Without one of these, the target has whatever torch the default index gives.
    const Selection& gpu = locked.sections.gpu;
    if (!gpu.empty() &&
        std::ranges::none_of(gpu, [&](const SectionName& name) { return selection.contains(name); }))
      continue;
    selection.insert({workspace.root().name, Section::Kind::group, frameworks_group});
    add_dynamic_extras(workspace, uv_lock, selection);
    for (const auto& found : machine.installs(selection)) {
      const auto [first, last] = installed.equal_range(found.first->name);
      const auto known =
          std::find_if(first, last, [&](const auto& entry) { return entry.second.first == found.first; });
      (known != last ? known : installed.insert({found.first->name, found}))->second.second |= found.second;
    }
  }
  return installed;
}

std::vector<Disagreement> find_disagreements(const Workspace& workspace, const Lock& lock,
                                             const UvLock& uv_lock) {
  std::vector<Disagreement> found;
  for (const LockedTarget& locked : lock.targets) {
    if (&locked != lock.targets_of_stack(locked.stack_marker).front()) continue;
    const UvSelection selection = installed_on(workspace, locked, uv_lock);
    for (const LockedPackage& package : locked.packages) {
      if (auto disagreement = compare_package(locked, package, uv_lock, selection))
        found.push_back(std::move(*disagreement));
    }
    for (const auto& [name, selected] : selection) {
      const auto& [package, is_direct] = selected;
      if (locked.find(name) != nullptr || installs_nothing(*package)) continue;
      // uv reads one wheel's requirements for all platforms, so it may bring a harmless package too many.
      if (!is_direct && !is_gpu_package_or_twin(name)) continue;
      found.push_back({Disagreement::Kind::unwanted, &locked, nullptr, is_gpu_package_or_twin(name),
                       describe_unwanted(*package, locked)});
    }
  }
  return found;
}

std::optional<std::string> find_gpu_drift(const Project& project, const Lock& lock) {
  const UvLock uv_lock = read_uv_lock(project.root);
  if (uv_lock.text().empty()) return "there is no uv.lock";
  for (const Disagreement& found : find_disagreements(project.workspace, lock, uv_lock)) {
    if (found.is_of_gpu_package) return found.text;
  }
  for (const LockedTarget& locked : lock.targets) {
    for (const auto& [name, selected] : installed_on(project.workspace, locked, uv_lock)) {
      if (locked.find(name) != nullptr || (!is_cuda_library_package(name) && !mentions_cuda_major(name)))
        continue;
      return describe_unwanted(*selected.first, locked);
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_uv_lock_drift(const Project& project, const Lock& lock) {
  const UvLock uv_lock = read_uv_lock(project.root);
  if (uv_lock.text().empty()) return "there is no uv.lock";
  const std::vector<Disagreement> disagreements = find_disagreements(project.workspace, lock, uv_lock);
  if (!disagreements.empty()) return disagreements.front().text;
  for (const LocalProject& member : project.workspace.members) {
    if (member.version && !uv_lock.has_version(member.name, member.version->to_string()))
      return fmt::format("uv.lock does not have {} {}", member.name, member.version->to_string());
  }
  if (!was_made_with(uv_lock, project)) return "uv.lock is older than the settings in pyproject.toml";
  const Request& request = project.groups.front().request;
  if (!has_same_resolution(uv_lock, request) || !has_same_prereleases(uv_lock, request))
    return "uv.lock was made under another `resolution` or `prerelease` setting";
  return std::nullopt;
}

std::optional<std::map<std::string, Preference>> uv_lock_preferences(const Project& project,
                                                                     const TargetGroup& group) {
  const UvLock uv_lock = read_uv_lock(project.root);
  if (!uv_lock.text().empty() && !has_same_resolution(uv_lock, group.request)) return std::nullopt;
  std::map<std::string, Preference> preferences;
  LockedTarget target{
      group.request.targets.front(), group.stack_marker, {}, find_target_sections(project.workspace)};
  if (const LockedTarget* old = find_locked_target(project.lock, target.target.name))
    target.sections.left_out = old->sections.left_out;
  for (const auto& [name, selected] : installed_on(project.workspace, target, uv_lock)) {
    const UvPackage& package = *selected.first;
    const std::optional<Version> version = Version::parse(package.version);
    if (!version || installs_nothing(package)) continue;
    // Of several versions, for extras that conflict, the first is that of the extra that suits the target
    // best.
    preferences.try_emplace(
        std::string(name),
        Preference{.version = *version,
                   .uvs_index = std::string(package.source == "registry" ? package.location : "")});
  }
  return preferences;
}

}  // namespace gpustack
