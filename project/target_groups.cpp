#include "project/target_groups.h"

#include "base/quoting.h"
#include "base/text.h"
#include "project/source_router.h"
#include "project/toml_values.h"
#include "project/torch_sources.h"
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

void require_same_base(const Target& first, const Target& other) {
  if (first.base_digest() == other.base_digest()) return;
  throw Error(fmt::format("{} and {} do not have the same `base`, and uv cannot tell them apart", first.name,
                          other.name),
              {how_to_tell_apart({first, other}), "or give one another `python`"});
}

void drop_repeated_requirements(std::vector<Requirement>& requirements) {
  std::set<std::string> seen;
  std::erase_if(requirements,
                [&](const Requirement& requirement) { return !seen.insert(requirement.to_string()).second; });
}

void add_sections(const Workspace& workspace, SourceRouter& router, TargetGroup& group) {
  for (const Requirement& framework : group.frameworks)
    group.routed_frameworks.push_back(router.route(framework, workspace.root(), {}));
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) {
      if (!section.requires_python.contains(first_target(group).platform.python)) continue;
      append(group.own_requirements, section.requirements);
      group.routed_sections.emplace_back(
          SectionName{member.name, section.kind, section.name},
          transformed(section.requirements, [&](const Requirement& requirement) {
            return router.route(requirement, member, section);
          }));
    }
    if (member.has_dynamic_requirements)
      group.routed_sections.push_back({{member.name}, {{.name = member.name}}});
  }
  drop_repeated_requirements(group.own_requirements);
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

std::vector<Requirement> TargetGroup::requirements_of(const Selection& selection) const {
  std::vector<Requirement> requirements = routed_frameworks;
  for (const auto& [name, routed] : routed_sections) {
    if (selection.contains(name)) append(requirements, routed);
  }
  drop_repeated_requirements(requirements);
  return requirements;
}

std::vector<Requirement> users_overrides(const Workspace& workspace) {
  std::vector<Requirement> overrides;
  for (const TomlValue* wish : items_of(workspace.root().uv_setting("override-dependencies"))) {
    if (wish->kind != TomlValue::Kind::table) overrides.push_back(read_requirement(*wish));
  }
  return overrides;
}

bool has_small_pages(const Target& target) {
  return target.hardware.name == supported_hardware("DGX Spark").name;
}

std::string how_to_tell_apart(const std::vector<Target>& targets) {
  const auto unlike_spark = std::ranges::find_if_not(targets, has_small_pages);
  const Target& target = unlike_spark != targets.end() ? *unlike_spark : targets.back();
  return fmt::format(
      "for a stack each, find a word that `uname -r` shows on {} alone, and run as in `{} --marker \"{}\"`",
      target.name, shell_words({"gpustack", "init", "--target", target.name}),
      target.platform.cpu == "aarch64" ? large_pages_marker : "'el9' in platform_release");
}

std::vector<TargetGroup> group_targets(const Manifest& manifest) {
  std::vector<TargetGroup> groups;
  for (const ManifestTarget& entry : manifest.targets) {
    auto group = std::ranges::find_if(groups, [&](const TargetGroup& known) {
      return look_alike(first_target(known), entry.target) &&
             first_target(known).marker == entry.target.marker;
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->request.targets.push_back(entry.target);
    require_same_base(first_target(*group), entry.target);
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

Place find_place(const Workspace& workspace, const TargetGroup& group, const Selection& sections,
                 const Requirement& requirement) {
  const MarkerEnvironment environment = first_target(group).platform.marker_environment();
  // An override or a source takes the place of the bounds, and then the name must do.
  for (const bool by_bounds : {true, false}) {
    const auto is_it = [&](const Requirement& written) {
      return written.name == requirement.name && written.marker.evaluate(environment) &&
             (!by_bounds || written.specifiers.to_string() == requirement.specifiers.to_string());
    };
    for (const auto& [name, routed] : group.routed_sections) {
      if ((!sections.empty() && !sections.contains(name)) || std::ranges::none_of(routed, is_it)) continue;
      const fs::path file = workspace.find_member(name.member)->folder / pyproject_file_name;
      const std::string words = file.lexically_relative(workspace.root().folder);
      if (name.kind == Section::Kind::dependencies) return {words};
      return {
          fmt::format("{} of {}", describe(workspace, {workspace.root().name, name.kind, name.name}), words)};
    }
    if (std::ranges::any_of(group.routed_frameworks, is_it)) return {std::string(manifest_file_name), true};
  }
  return {};
}

void add_requirements(const Manifest& manifest, const Workspace& workspace, const UvSettings& settings,
                      TargetGroup& group, HttpSettings& http) {
  SourceRouter router(workspace, settings, group, http);
  Request& request = group.request;
  add_sections(workspace, router, group);
  const std::vector<std::string> listed = transformed(group.frameworks, &Requirement::name);
  request.listed = PackageList({listed.begin(), listed.end()});
  request.requirements = group.requirements_of(
      installable_selections(workspace, first_target(group), find_target_sections(workspace)).front());

  const LocalProject& root = workspace.root();
  for (const Requirement& constraint : read_requirements(root.uv_setting("constraint-dependencies"))) {
    // uv drops one that says nothing, and with it its source.
    if (!constraint.specifiers.empty() || !constraint.url.empty())
      request.constraints.push_back(router.route(constraint, root, {}));
  }
  const std::vector<Requirement> overrides = users_overrides(workspace);
  for (const Requirement& wish : manifest.overrides) {
    request.overrides.push_back(router.route(wish, root, {}));
    request.manifest_overrides.insert(wish.name);
    if (find_by(overrides, &Requirement::name, wish.name) == nullptr)
      request.marker_keeping_overrides.insert(wish.name);
  }
  for (const Requirement& wish : overrides) {
    const bool gives_way = find_by(manifest.overrides, &Requirement::name, wish.name) != nullptr ||
                           overrides_drop_from_linux(overrides, wish.name, first_target(group).platform);
    if (!gives_way) request.overrides.push_back(router.route(wish, root, {}));
  }
  for (const TomlValue* wish : items_of(root.uv_setting("override-dependencies"))) {
    if (wish->kind != TomlValue::Kind::table) continue;
    request.scoped_rules.push_back(scoped_rule_for(*wish));
    request.scoped_rules.back().overrides = read_requirements(wish->find("dependencies"));
  }
  for (const TomlValue* name : items_of(root.uv_setting("exclude-dependencies"))) {
    if (name->kind == TomlValue::Kind::table) {
      request.scoped_rules.push_back(scoped_rule_for(*name));
      request.scoped_rules.back().excluded = read_package_names(name->find("dependencies"));
    } else {
      request.excluded.insert(read_package_name(*name));
    }
  }
  for (const TomlValue* entry : items_of(settings.files.settings.find("dependency-metadata"))) {
    request.declared_metadata.push_back(read_declared_metadata(*entry));
  }
  router.add_members();
}

}  // namespace gpustack
