// Tells uv what a target requires otherwise than the packages and the project say, and keeps that from other
// machines.

#include <fmt/format.h>
#include <algorithm>

#include "base/lists.h"
#include "base/quoting.h"
#include "project/target_groups.h"
#include "project/toml_values.h"
#include "uv/plan/builder.h"

namespace gpustack {
namespace {

std::string metadata_literal(const Metadata& metadata) {
  const auto requirements = transformed(metadata.requirements, &Requirement::to_string);
  std::string fields =
      fmt::format("name = \"{}\", version = \"{}\"", metadata.name, metadata.version.to_string());
  if (!metadata.requires_python.empty())
    fields += ", requires-python = " + double_quoted(metadata.requires_python.to_string());
  fields += ", requires-dist = " + toml_strings(requirements);
  if (!metadata.extras.empty()) fields += ", provides-extras = " + toml_strings(metadata.extras);
  return "{ " + fields + " }";
}

/// uv refuses an override of one package's requirements that names a package with a source.
bool may_have_a_source(const UvPlan& plan, const std::string& name) {
  return find_by(plan.root().sources, &PackageSource::package, name) != nullptr ||
         std::ranges::any_of(plan.stacks, [&](const UvStack& stack) {
           const LockedPackage* package = stack.locked.provider(name);
           return package != nullptr && (package->name != name || !package->vendor.empty() ||
                                         package->has_generated_tree() || package->is_users_source());
         });
}

bool needs_an_entry(const UvPlan& plan, const ReleaseForUv& release) {
  const std::string& name = release.metadata.name;
  const Request& request = plan.stacks.front().request;
  const bool is_declared = find_by(request.declared_metadata, &Metadata::name, name) != nullptr;
  if (release.is_costly_to_read && !is_declared && !plan.concessions.undescribed.contains(name)) return true;
  // An override of ours for one release would hide the user's for that package.
  return !release.changed.empty() &&
         (release.outgrows_an_extra || find_by(request.scoped_rules, &ScopedRule::package, name) != nullptr ||
          std::ranges::any_of(release.changed,
                              [&](const std::string& changed) { return may_have_a_source(plan, changed); }));
}

void plan_release(UvPlan& plan, const ReleaseForUv& release) {
  const Metadata& metadata = release.metadata;
  if (is_described_in_full(plan, release)) {
    const TomlEntry entry{
        {"tool", "uv", "dependency-metadata"}, metadata_literal(metadata), TomlEntry::Kind::table};
    return release.is_costly_to_read ? plan.add_shared(entry) : plan.add(entry);
  }
  std::vector<std::string> lines;
  for (const Requirement& requirement : metadata.requirements) {
    if (release.changed.contains(requirement.name)) lines.push_back(requirement.to_string());
  }
  for (const std::string& name : release.changed) {
    // uv reads it from a wheel for another platform, and no machine's own has it.
    if (find_by(metadata.requirements, &Requirement::name, name) == nullptr)
      lines.push_back(name + " ; python_version < '0'");
  }
  if (lines.empty()) return;
  plan.add({{"tool", "uv", "override-dependencies"},
            fmt::format(R"({{ package = {{ name = "{}", version = "{}" }}, dependencies = {} }})",
                        metadata.name, metadata.version.to_string(), toml_strings(lines))});
}

/// An override replaces a requirement on every machine, so the manifest's become one of uv's only for a
/// package that the user overrides anyway. Overrides of the user's that all hold elsewhere would take a
/// locked package away.
void plan_overrides(UvPlan& plan, const UvStack& stack) {
  const MarkerEnvironment environment = marker_environment_of(stack.locked);
  const std::vector<Requirement>& manifests = plan.project.manifest.overrides;
  const std::vector<Requirement> users = users_overrides(plan.project.workspace);
  const auto add_override = [&](Requirement wish) {
    wish.marker = stack.marker();
    plan.add_setting("override-dependencies", wish.to_string());
  };
  for (const Requirement& wish : manifests) {
    const LockedPackage* package = stack.locked.provider(wish.name);
    if (!wish.marker.evaluate(environment) || package == nullptr) continue;
    if (find_by(users, &Requirement::name, wish.name) != nullptr) {
      add_override(wish);
    } else if (!wish.url.empty() || (!package->is_pinned && !wish.specifiers.empty())) {
      plan.constrain({.name = wish.name, .specifiers = wish.specifiers, .url = wish.url}, stack.marker());
    }
  }
  for (const TomlValue* item : items_of(plan.root().uv_setting("override-dependencies"))) {
    if (item->kind == TomlValue::Kind::table) continue;
    const Requirement wish = read_requirement(*item);
    const auto holds = [&](const Requirement& other) {
      return other.name == wish.name && other.marker.evaluate(environment);
    };
    if (find_by(manifests, &Requirement::name, wish.name) != nullptr) {
      if (stack.may_meet(wish.marker))
        plan.narrow(plan.root(), {{"tool", "uv", item->key}, inline_toml(*item)}, stack);
    } else if (stack.locked.provider(wish.name) != nullptr && std::ranges::none_of(users, holds)) {
      add_override({.name = wish.name});
    }
  }
}

/// uv resolves an extra for a target even though gpustack leaves it out.
bool stands_in_the_way(const UvPlan& plan, const UvStack& stack, const Requirement& requirement) {
  if (!stack.may_meet(requirement.marker) || plan.project.workspace.find_member(requirement.name) != nullptr)
    return false;
  const LockedPackage* locked = stack.locked.provider(requirement.name);
  return plan.concessions.narrows_left_out ||
         (locked != nullptr && !requirement.specifiers.contains(locked->version) &&
          !stack.is_kept_from_cpu_sections(requirement.name));
}

/// No override reaches the project's own requirements for one machine alone, so they are narrowed where they
/// stand.
void plan_section(UvPlan& plan, const UvStack& stack, const LocalProject& member, const Section& section) {
  const SectionName name{member.name, section.kind, section.name};
  const bool is_left_out =
      stack.locked.sections.left_out.contains(name) ||
      (plan.concessions.narrows_left_out &&
       sections_for_other_gpus(plan.project.workspace, stack.locked.sections).contains(name));
  for (const TomlValue* item : items_of(find_at(member.document, section.path))) {
    if (item->kind == TomlValue::Kind::table) continue;
    const Requirement requirement = read_requirement(*item);
    const auto replacements = is_left_out ? std::nullopt : overridden(stack, requirement);
    if (replacements || (is_left_out && stands_in_the_way(plan, stack, requirement)))
      plan.narrow(member, {section.path, inline_toml(*item)}, stack);
    if (!replacements || !requirement.marker.evaluate(marker_environment_of(stack.locked), section.name))
      continue;
    for (Requirement replacement : *replacements) {
      replacement.marker = stack.marker();
      plan.members[&member].entries.push_back({section.path, double_quoted(replacement.to_string())});
    }
  }
}

}  // namespace

bool is_described_in_full(const UvPlan& plan, const ReleaseForUv& release) {
  // uv does not read `dependency-metadata` from a pyproject.toml that has a uv.toml beside it.
  if (plan.project.has_uv_toml) return false;
  if (!release.has_generated_tree) return needs_an_entry(plan, release);
  // uv applies a name's only entry to a source tree of that name, whatever their versions.
  const std::string& name = release.metadata.name;
  const Metadata* declared = find_by(plan.stacks.front().request.declared_metadata, &Metadata::name, name);
  if (declared != nullptr)
    return declared->version != release.metadata.version && declared->version != Version();
  return std::ranges::any_of(plan.survey.releases, [&](const ReleaseForUv& other) {
    return other.metadata.name == name && needs_an_entry(plan, other);
  });
}

void plan_requirements(UvPlan& plan) {
  for (const ReleaseForUv& release : plan.survey.releases) plan_release(plan, release);
  for (const UvStack& stack : plan.stacks) {
    plan_overrides(plan, stack);
    for (const LocalProject& member : plan.project.workspace.members) {
      for (const Section& section : member.sections) plan_section(plan, stack, member, section);
    }
  }
}

}  // namespace gpustack
