#include "uv/plan/plan.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/dates.h"
#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/pyproject/tags.h"
#include "uv/index_access.h"
#include "uv/plan/builder.h"

namespace gpustack {
namespace {

/// A project's own `environments` must let the targets in.
void plan_environments(UvPlan& plan) {
  const std::vector<Marker>& users = plan.project.workspace.environments;
  for (const UvStack& stack : plan.stacks) {
    if (!users.empty() &&
        std::ranges::none_of(users, [&](const Marker& marker) { return stack.may_meet(marker); }))
      plan.add_setting("environments", stack.marker().to_string());
  }
}

/// Until uv has parted machines, a marked source serves them all, and one's requirements clash with
/// another's. A marked constraint on the project itself parts them at the very start.
void plan_first_fork(UvPlan& plan) {
  const std::vector<LocalProject>& members = plan.project.workspace.members;
  const auto project =
      std::ranges::find_if(members, [](const LocalProject& member) { return !member.name.empty(); });
  if (plan.members.empty() || project == members.end()) return;
  for (const UvStack& stack : plan.stacks) plan.constrain({.name = project->name}, stack.marker());
  if (find_by(plan.root().sources, &PackageSource::package, project->name) != nullptr) return;
  // Where the root is no project, a member stands in. uv would start to build it once a source names it.
  const auto names_it = [&](const LocalProject& other) {
    return find_by(other.sources, &PackageSource::package, project->name) != nullptr;
  };
  if (&*project != &plan.root() && !project->is_package && project->uv_setting("package") == nullptr &&
      std::ranges::none_of(members, names_it)) {
    plan.members[&*project].entries.push_back({{"tool", "uv", "package"}, "false", TomlEntry::Kind::value});
  }
  const TomlPath path{"tool", "uv", "sources", project->name};
  const bool is_in_braces = outermost_literal(plan.root().document, path) != nullptr;
  plan.add({path, "{ workspace = true }", is_in_braces ? TomlEntry::Kind::item : TomlEntry::Kind::value});
}

void plan_default_index(UvPlan& plan) {
  const std::string url = default_index_to_write(plan.project);
  if (url.empty()) return;
  plan.add_shared({{"tool", "uv", "index"},
                   fmt::format("{{ name = \"{}\", url = {}, default = true }}", default_index_name,
                               double_quoted(without_credentials(url))),
                   TomlEntry::Kind::table});
}

/// uv would read a bare date in each machine's own time zone.
std::string exclude_newer_for_uv(const Manifest& manifest) {
  const std::string& typed = manifest.exclude_newer_text;
  return parse_iso_date(typed) ? format_timestamp(manifest.exclude_newer.value_or(0)) : typed;
}

/// A value of the user's stays.
void set_uv_value(UvPlan& plan, TomlPath path, const std::string& literal) {
  path.insert(path.begin(), {"tool", "uv"});
  if (find_at(plan.root().document, path) == nullptr)
    plan.add_shared({path, literal, TomlEntry::Kind::value});
}

void plan_version_rules(UvPlan& plan) {
  const Manifest& manifest = plan.project.manifest;
  const Request& rules = plan.stacks.front().request;
  const bool is_the_manifests = manifest.exclude_newer && manifest.exclude_newer == rules.exclude_newer;
  if (is_the_manifests && !plan.concessions.keeps_date_to_targets)
    set_uv_value(plan, {"exclude-newer"}, double_quoted(exclude_newer_for_uv(manifest)));
  const bool uv_has_a_date =
      rules.exclude_newer && (!is_the_manifests || !plan.concessions.keeps_date_to_targets ||
                              plan.root().uv_setting("exclude-newer") != nullptr);
  for (const UvStack& stack : plan.stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      if (package.vendor.empty()) continue;
      // Vendors' pages give no upload times, and uv takes such files for too new.
      if (uv_has_a_date && !rules.exclude_newer_package.contains(package.name))
        set_uv_value(plan, {"exclude-newer-package", package.name}, "false");
      if (rules.prereleases_of(package.name) == Request::Prereleases::disallow &&
          package.version.is_prerelease())
        set_uv_value(plan, {"prerelease-package", package.name}, "\"allow\"");
    }
  }
}

}  // namespace

void UvPlan::add(TomlEntry entry) { members[&root()].entries.push_back(std::move(entry)); }

void UvPlan::add_shared(TomlEntry entry) {
  files.shared.push_back(entry);
  add(std::move(entry));
}

void UvPlan::add_setting(const std::string& key, const std::string& item) {
  add({{"tool", "uv", key}, double_quoted(item)});
}

void UvPlan::add_to_group(const std::string& group, const Requirement& requirement) {
  add({{"dependency-groups", group}, double_quoted(requirement.to_string())});
}

void UvPlan::constrain(Requirement requirement, const Marker& where) {
  requirement.marker = where;
  add_setting("constraint-dependencies", requirement.to_string());
}

void UvPlan::narrow(const LocalProject& member, const TomlEntry& entry, const UvStack& stack) {
  std::vector<Narrowing>& narrowed = members[&member].narrowed;
  auto known = std::ranges::find_if(narrowed, [&](const Narrowing& other) {
    return other.entry.path == entry.path && other.entry.literal == entry.literal;
  });
  if (known == narrowed.end()) known = narrowed.insert(known, {entry});
  const Marker platform = stack.locked.target.platform.marker();
  if (contains(known->stacks, platform) || contains(known->stacks, stack.marker())) return;
  known->stacks.push_back(stack.marker());
  // Stacks that only a kernel tells apart may well be all of their platform, which is shorter to say.
  std::vector<Marker> alike;
  bool has_the_rest = false;
  for (const UvStack& other : stacks) {
    if (other.locked.target.platform.marker() != platform) continue;
    if (!contains(known->stacks, other.marker())) return;
    alike.push_back(other.marker());
    has_the_rest |= other.locked.target.marker.empty();
  }
  if (!has_the_rest) return;
  std::erase_if(known->stacks, [&](const Marker& marker) { return contains(alike, marker); });
  known->stacks.push_back(platform);
}

std::vector<std::string> UvPlan::literals_at(const TomlPath& path) const {
  std::vector<std::string> literals;
  if (!members.contains(&root())) return literals;
  for (const TomlEntry& entry : members.at(&root()).entries) {
    if (entry.path == path) literals.push_back(entry.literal);
  }
  return literals;
}

UvFiles plan_uv_files(const Lock& lock, const std::vector<UvStack>& stacks, const IndexSurvey& survey,
                      const Concessions& concessions) {
  UvPlan plan{stacks.front().project, lock, stacks, survey, concessions};
  plan_frameworks(plan);
  plan_pins(plan);
  plan_requirements(plan);
  plan_first_fork(plan);
  plan_environments(plan);
  plan_default_index(plan);
  plan_version_rules(plan);

  const Workspace& workspace = plan.project.workspace;
  for (const LocalProject& member : workspace.members) {
    OwnedEntries& owned = plan.members[&member];
    // Each key is followed by its sub-tables, and those by arrays of tables, as people write them.
    std::ranges::stable_sort(owned.entries, {}, [](const TomlEntry& entry) {
      return std::pair(entry.kind == TomlEntry::Kind::table, entry.path.size());
    });
    plan.files.pyprojects.push_back(text_with(workspace, member, owned));
    if (owned.narrowed.empty()) continue;
    const TomlValue as_written = parse_toml(member.text, *member.document.file);
    const std::vector<TaggedValue> on_disk = read_tags(member.text, as_written, {});
    for (const Narrowing& narrowing : owned.narrowed) {
      const auto is_narrowed_already = [&](const TaggedValue& tagged) {
        return tagged.role == TaggedValue::Role::narrowed && tagged.path == narrowing.entry.path &&
               inline_toml(widened(tagged)) == narrowing.entry.literal;
      };
      if (std::ranges::any_of(on_disk, is_narrowed_already)) continue;
      plan.files.newly_narrowed.push_back(hide_credentials(
          fmt::format("{}{}: {}", &member == &plan.root() ? "" : *member.document.file + ": ",
                      join(narrowing.entry.path, "."), narrowing.entry.literal)));
    }
  }
  return std::move(plan.files);
}

}  // namespace gpustack
