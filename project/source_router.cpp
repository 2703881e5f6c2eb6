#include "project/source_router.h"

#include <utility>

#include "base/text.h"
#include "base/url.h"
#include "project/index_access.h"
#include "project/local_url.h"
#include "project/torch_sources.h"
#include "system/files.h"

namespace gpustack {

SourceRouter::SourceRouter(const Workspace& workspace, const UvSettings& settings, TargetGroup& group,
                           HttpSettings& http)
    : workspace_(workspace),
      settings_(settings),
      group_(group),
      http_(http),
      environment_(group.request.targets.front().platform.marker_environment()) {}

Requirement SourceRouter::route(Requirement requirement, const LocalProject& owner, const Section& section) {
  if (!requirement.marker.evaluate(environment_, section.kind == Section::Kind::extra ? section.name : "")) {
    return requirement;
  }
  std::optional<PackageSource> source;
  if (workspace_.find_member(requirement.name) != nullptr) {
    source = {.kind = PackageSource::Kind::workspace};
  } else if (const PackageSource* found = find_source(requirement.name, owner, section)) {
    source = *found;
  } else if (!requirement.url.empty()) {
    source = source_of_url(requirement, owner.folder);
  }
  if (!source) return requirement;
  requirement.url.clear();
  if (source->kind == PackageSource::Kind::index) {
    pin_index(*source, owner);
    return requirement;
  }

  // As for uv, such a source takes the place of the version range.
  requirement.specifiers = {};
  if (is_direct(requirement.name) || workspace_.find_member(requirement.name) != nullptr) return requirement;
  if (source->is_editable) group_.editable.insert(requirement.name);
  if (source->kind == PackageSource::Kind::url) {
    require_escaped_login(source->value);
    if (without_secrets(source->value) != source->value) http_.logins.addresses.push_back({source->value});
    add_unread(source->package, source->value, portable_url(source->value, {}), /*is_member=*/false);
  } else if (source->kind == PackageSource::Kind::path) {
    add_folder_or_file(*source);
  } else {
    add_local_project(with_inherited_sources(member_named_by(*source, owner)), /*is_member=*/false);
  }
  return requirement;
}

void SourceRouter::add_members() {
  for (const LocalProject& member : workspace_.members) {
    if (!member.name.empty()) add_local_project(member, /*is_member=*/true);
  }
}

const PackageSource* SourceRouter::find_source(const std::string& package, const LocalProject& owner,
                                               const Section& section) const {
  if (settings_.no_sources.covers(package)) return nullptr;
  const bool is_member = workspace_.find_member(owner.name) == &owner;
  const LocalProject& declarer = is_member ? workspace_.owner_of_sources(owner, package) : owner;
  for (const PackageSource& source : declarer.sources) {
    if (source.package != package || !source.marker.evaluate(environment_)) continue;
    if (is_member && torch_variant_of(workspace_, declarer, source)) continue;
    const std::string& scope = section.kind == Section::Kind::extra ? source.extra : source.group;
    if ((source.extra.empty() && source.group.empty()) || (!scope.empty() && scope == section.name))
      return &source;
  }
  return nullptr;
}

void SourceRouter::pin_index(const PackageSource& source, const LocalProject& owner) {
  if (settings_.no_index) {
    throw Error(fmt::format("{}: `{}` is to come from the index `{}`, but `no-index` is set",
                            source.declared_at, source.package, source.value));
  }
  std::vector<ConfiguredIndex> from_variables = settings_.indexes;
  std::erase_if(from_variables,
                [](const ConfiguredIndex& configured) { return !configured.is_from_variable; });
  std::vector<std::string> names;
  for (const auto* indexes :
       {&std::as_const(from_variables), &owner.indexes, &workspace_.root().indexes, &settings_.indexes}) {
    for (const ConfiguredIndex& configured : *indexes) {
      names.push_back(configured.index.name);
      if (configured.index.name != source.value) continue;
      group_.request.pinned_indexes.try_emplace(source.package, reach_index(configured, settings_, http_));
      return;
    }
  }
  throw Error(fmt::format("{}: `{}` is to come from index `{}`, which is not declared", source.declared_at,
                          source.package, source.value),
              {did_you_mean(source.value, names, "add a `[[tool.uv.index]]` with that name")});
}

void SourceRouter::add_folder_or_file(const PackageSource& source) {
  const fs::path path = source.value;
  const std::string location = location_of(path);
  const std::string declared_at = source.declared_at.empty() ? "" : source.declared_at + ": ";
  if (!fs::exists(path)) {
    throw Error(fmt::format("{}`{}` is to come from {}, which does not exist", declared_at, source.package,
                            location));
  }
  const fs::path file = path / pyproject_file_name;
  if (fs::is_directory(path) && fs::exists(file)) {
    const LocalProject project =
        with_inherited_sources(read_local_project(parse_toml(read_file(file), location_of(file)), path));
    if (project.name == source.package) return add_local_project(project, /*is_member=*/false);
    if (!project.name.empty()) {
      throw Error(fmt::format("{}`{}` is to come from {}, which holds `{}`", declared_at, source.package,
                              location, project.name));
    }
  }
  add_unread(source.package, file_url_of(path), location, /*is_member=*/false);
}

void SourceRouter::add_local_project(const LocalProject& project, bool is_member) {
  const std::string location = location_of(project.folder);
  const bool needs_backend = project.has_dynamic_requirements || (!project.version && !is_member);
  // Entered before its requirements are followed, as they may lead back to it.
  if (needs_backend) {
    add_unread(project.name, file_url_of(project.folder), location, is_member);
  } else {
    group_.request.direct[project.name] = {.location = location, .is_member = is_member};
  }
  Metadata metadata{.name = project.name,
                    .version = project.version.value_or(Version()),
                    .requires_python = project.requires_python,
                    .is_static = true};
  for (const Section& section : project.sections) {
    if (section.kind == Section::Kind::group) continue;
    if (section.kind == Section::Kind::extra) metadata.extras.push_back(section.name);
    for (const Requirement& written : section.requirements) {
      Requirement requirement = route(written, project, section);
      if (section.kind == Section::Kind::extra) {
        requirement.marker = requirement.marker && Marker::of_extra(section.name);
      }
      metadata.requirements.push_back(std::move(requirement));
    }
  }
  if (!needs_backend) {
    group_.request.direct[project.name].metadata = std::move(metadata);
    // Its version is not worth a build: uv checks it, should a published package bound it.
    if (!project.version) {
      group_.request.overrides.push_back({.name = project.name});
      group_.request.marker_keeping_overrides.insert(project.name);
    }
  }
  // Sources also serve the requirements that only the backend knows.
  for (const PackageSource& source : project.sources) {
    if (project.has_dynamic_requirements) route({.name = source.package}, project, {});
  }
}

void SourceRouter::add_unread(const std::string& name, const std::string& url, const std::string& location,
                              bool is_member) {
  group_.unread_sources.push_back({name, url, location, is_member});
}

bool SourceRouter::is_direct(const std::string& name) const {
  return group_.request.direct.contains(name) ||
         find_by(group_.unread_sources, &UnreadSource::name, name) != nullptr;
}

std::string SourceRouter::location_of(const fs::path& path) const {
  return path.lexically_relative(workspace_.root().folder);
}

}  // namespace gpustack
