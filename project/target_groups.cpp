#include "project/target_groups.h"

#include "base/text.h"
#include "project/source_router.h"
#include "project/toml_values.h"
#include "specs/name.h"

namespace gpustack {
namespace {

const Target& first_target(const TargetGroup& group) { return group.request.targets.front(); }

bool look_alike(const Target& left, const Target& right) {
  return left.platform.cpu == right.platform.cpu &&
         left.platform.python_version() == right.platform.python_version();
}

/// uv wants markers that never overlap. So a group with a `marker` excludes the machines of earlier such
/// groups, and one without excludes those of them all.
Marker disjoint_marker(const std::vector<TargetGroup>& groups, std::size_t position) {
  const Target& target = first_target(groups[position]);
  Marker marker = target.platform.marker() && target.marker;
  for (std::size_t other = 0; other < (target.marker.empty() ? groups.size() : position); ++other) {
    const Target& rival = first_target(groups[other]);
    if (rival.marker.empty() || !look_alike(target, rival)) continue;
    const Marker opposite = rival.marker.negated();
    if (opposite != target.marker) marker = marker && opposite;
  }
  return marker;
}

void drop_repeated_requirements(std::vector<Requirement>& requirements) {
  std::set<std::string> seen;
  std::erase_if(requirements,
                [&](const Requirement& requirement) { return !seen.insert(requirement.to_string()).second; });
}

/// The selection's requirements, as they were written and as the resolver must see them.
struct SelectedRequirements {
  std::vector<Requirement> written;
  std::vector<Requirement> routed;
};

SelectedRequirements select_requirements(const Workspace& workspace, const std::set<SectionName>& selection,
                                         const TargetGroup& group, SourceRouter& router) {
  SelectedRequirements selected;
  for (const Requirement& framework : group.frameworks)
    selected.routed.push_back(router.route(framework, workspace.root(), {}));
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) {
      if (!selection.contains({member.name, section.kind, section.name}) ||
          !section.requires_python.contains(first_target(group).platform.python)) {
        continue;
      }
      for (const Requirement& requirement : section.requirements) {
        selected.written.push_back(requirement);
        selected.routed.push_back(router.route(requirement, member, section));
      }
    }
    if (member.has_dynamic_requirements) selected.routed.push_back({.name = member.name});
  }
  drop_repeated_requirements(selected.routed);
  return selected;
}

ScopedRule scoped_rule_for(const TomlValue& entry) {
  ScopedRule rule{.package = read_package_name(entry.at("package").at("name"))};
  if (const TomlValue* version = entry.at("package").find("version")) rule.version = read_version(*version);
  return rule;
}

Metadata read_declared_metadata(const TomlValue& entry) {
  Metadata metadata{.name = read_package_name(entry.at("name")),
                    .requires_python = read_specifiers(entry.find("requires-python")),
                    .requirements = read_requirements(entry.find("requires-dist")),
                    .is_static = true};
  if (const TomlValue* version = entry.find("version")) metadata.version = read_version(*version);
  for (const std::string_view key : {"provides-extra", "provides-extras"}) {
    for (const std::string& extra : entry.strings_at(key)) metadata.extras.push_back(normalize_name(extra));
  }
  return metadata;
}

}  // namespace

std::vector<TargetGroup> group_targets(const Manifest& manifest) {
  std::vector<TargetGroup> groups;
  for (const ManifestTarget& entry : manifest.targets) {
    auto group = std::ranges::find_if(groups, [&](const TargetGroup& known) {
      return look_alike(first_target(known), entry.target) &&
             first_target(known).marker == entry.target.marker;
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->request.targets.push_back(entry.target);
    append(group->frameworks, entry.frameworks);
    drop_repeated_requirements(group->frameworks);
  }
  for (std::size_t position = 0; position < groups.size(); ++position) {
    TargetGroup& group = groups[position];
    group.stack_marker = disjoint_marker(groups, position);
    // The project's own requirements may ask about the kernel too.
    for (Target& target : group.request.targets) {
      target.platform = target.platform.with_kernel_for(group.stack_marker).value_or(target.platform);
    }
  }
  return groups;
}

void add_requirements(const Manifest& manifest, const Workspace& workspace, const UvSettings& settings,
                      TargetGroup& group, HttpSettings& http) {
  SourceRouter router(workspace, settings, group, http);
  Request& request = group.request;
  for (const std::set<SectionName>& selection : installable_selections(workspace)) {
    SelectedRequirements selected = select_requirements(workspace, selection, group, router);
    append(group.own_requirements, selected.written);
    group.other_selections.push_back(std::move(selected.routed));
  }
  drop_repeated_requirements(group.own_requirements);
  request.requirements = std::move(group.other_selections.front());
  group.other_selections.erase(group.other_selections.begin());

  const LocalProject& root = workspace.root();
  for (const Requirement& constraint : read_requirements(root.uv_setting("constraint-dependencies"))) {
    request.constraints.push_back(router.route(constraint, root, {}));
  }
  for (const Requirement& wish : manifest.overrides)
    request.overrides.push_back(router.route(wish, root, {}));
  for (const TomlValue* wish : items_of(root.uv_setting("override-dependencies"))) {
    if (wish->kind == TomlValue::Kind::table) {
      request.scoped_rules.push_back(scoped_rule_for(*wish));
      request.scoped_rules.back().overrides = read_requirements(wish->find("dependencies"));
    } else {
      request.overrides.push_back(router.route(read_requirement(*wish), root, {}));
    }
  }
  for (const TomlValue* name : items_of(root.uv_setting("exclude-dependencies"))) {
    if (name->kind == TomlValue::Kind::table) {
      request.scoped_rules.push_back(scoped_rule_for(*name));
      request.scoped_rules.back().excluded = read_package_names(name->find("dependencies"));
    } else {
      request.excluded.insert(read_package_name(*name));
    }
  }
  for (const TomlValue* entry : items_of(root.uv_setting("dependency-metadata"))) {
    request.declared_metadata.push_back(read_declared_metadata(*entry));
  }
  router.add_members();
}

}  // namespace gpustack
