#include "project/pyproject/local_project.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "project/toml_values.h"
#include "specs/name.h"

namespace gpustack {
namespace {

/// Adds a group's requirements to `section`. `trail` is the groups that lead to it.
void expand_dependency_group(const TomlValue& groups, const TomlValue& group, std::vector<std::string> trail,
                             Section& section) {
  trail.push_back(normalize_name(group.key));
  for (const TomlValue& item : group.as_array()) {
    if (item.kind != TomlValue::Kind::table) {
      section.requirements.push_back(read_requirement(item));
      continue;
    }
    const std::string name = read_package_name(item.at("include-group"));
    if (contains(trail, name)) {
      throw item.error(
          fmt::format("dependency groups include each other: {} -> {}", join(trail, " -> "), name));
    }
    if (contains(section.included_groups, name)) continue;
    const auto included = std::ranges::find_if(
        groups.children, [&](const TomlValue& other) { return normalize_name(other.key) == name; });
    if (included == groups.children.end())
      throw item.error(fmt::format("there is no group `{}` to include", name));
    section.included_groups.push_back(name);
    expand_dependency_group(groups, *included, trail, section);
  }
}

std::vector<Section> read_dependency_groups(const LocalProject& project) {
  std::vector<Section> sections;
  if (const TomlValue* groups = project.document.find("dependency-groups")) {
    for (const TomlValue& group : groups->as_table()) {
      sections.push_back({.kind = Section::Kind::group,
                          .name = normalize_name(group.key),
                          .path = {"dependency-groups", group.key}});
      expand_dependency_group(*groups, group, {}, sections.back());
    }
  }
  if (const TomlValue* older = project.uv_setting("dev-dependencies")) {
    auto dev = std::ranges::find_if(sections, [](const Section& group) { return group.name == "dev"; });
    if (dev == sections.end())
      dev = sections.insert(
          dev, {.kind = Section::Kind::group, .name = "dev", .path = {"tool", "uv", older->key}});
    for (const Requirement& requirement : read_requirements(older)) dev->requirements.push_back(requirement);
  }
  if (const TomlValue* settings = project.uv_setting("dependency-groups")) {
    for (const TomlValue& entry : settings->as_table()) {
      const std::string name = normalize_name(entry.key);
      const Specifiers bound = read_specifiers(entry.find("requires-python"));
      for (Section& group : sections) {
        if (bound.empty() || (group.name != name && !contains(group.included_groups, name))) continue;
        const std::string earlier =
            group.requires_python.empty() ? "" : group.requires_python.to_string() + ",";
        group.requires_python = Specifiers::parse(earlier + bound.to_string());
      }
    }
  }
  return sections;
}

void read_project_table(const TomlValue& table, LocalProject& project) {
  project.name = read_package_name(table.at("name"));
  if (const TomlValue* version = table.find("version")) project.version = read_version(*version);
  project.requires_python = read_specifiers(table.find("requires-python"));
  const std::vector<std::string> dynamic = table.strings_at("dynamic");
  project.has_dynamic_requirements =
      contains(dynamic, "dependencies") || contains(dynamic, "optional-dependencies");
  project.sections.front().requirements = read_requirements(table.find("dependencies"));
  if (const TomlValue* extras = table.find("optional-dependencies")) {
    for (const TomlValue& extra : extras->as_table()) {
      project.sections.push_back({.kind = Section::Kind::extra,
                                  .name = normalize_name(extra.key),
                                  .requirements = read_requirements(&extra),
                                  .path = {"project", extras->key, extra.key}});
    }
  }
}

std::string remote_source_url(const TomlValue& entry) {
  std::string url = entry.string_or("url");
  if (const TomlValue* git = entry.find("git")) {
    url = git->as_string().starts_with("git+") ? git->text : "git+" + git->text;
    const std::string revision = entry.string_or("rev", entry.string_or("tag", entry.string_or("branch")));
    if (!revision.empty()) url += "@" + percent_encode(revision, "/+");
  }
  if (url.empty()) {
    throw entry.error(
        fmt::format("the source of `{}` needs one of index, workspace, path, git and url", entry.key));
  }
  const auto add_field = [&](const std::string& field) { url += (contains(url, '#') ? '&' : '#') + field; };
  for (const std::string key : {"subdirectory", "path"}) {
    if (entry.find(key) != nullptr) add_field(key + '=' + percent_encode(entry.at(key).as_string(), "/"));
  }
  if (const TomlValue* lfs = entry.find("lfs")) add_field(lfs->as_boolean() ? "lfs=true" : "lfs=false");
  return url;
}

/// As in uv, `${NAME}` stays as it is where there is no such variable.
std::string with_variables_expanded(std::string url) {
  for (std::size_t start = url.find("${"); start != std::string::npos; start = url.find("${", start)) {
    const std::size_t end = url.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", start + 2);
    const bool is_name = end != std::string::npos && url[end] == '}';
    const char* value = is_name ? std::getenv(url.substr(start + 2, end - start - 2).c_str()) : nullptr;
    if (value != nullptr) url.replace(start, end + 1 - start, value);
    start += value != nullptr ? std::string_view(value).size() : 2;
  }
  return url;
}

PackageSource read_package_source(const TomlValue& entry, const fs::path& folder) {
  PackageSource source{.package = normalize_name(entry.key),
                       .marker = read_marker(entry.find("marker")),
                       .extra = normalize_name(entry.string_or("extra")),
                       .group = normalize_name(entry.string_or("group")),
                       .is_editable = entry.boolean_or("editable", entry.find("workspace") != nullptr),
                       .declared_at = fmt::format("{}:{}", *entry.file, entry.line),
                       .entry = {{"tool", "uv", "sources", entry.key}, inline_toml(entry)}};
  const TomlValue* path = entry.find("path");
  if (const TomlValue* index = entry.find("index")) {
    source.kind = PackageSource::Kind::index;
    source.value = index->as_string();
  } else if (const TomlValue* workspace = entry.find("workspace")) {
    source.kind = PackageSource::Kind::workspace;
    if (workspace->kind == TomlValue::Kind::string) source.value = path_from(folder, workspace->text);
  } else if (path != nullptr && entry.find("git") == nullptr) {
    source.kind = PackageSource::Kind::path;
    source.value = path_from(folder, path->as_string());
  } else {
    source.value = remote_source_url(entry);
  }
  return source;
}

}  // namespace

const char* word_for(Section::Kind kind) {
  if (kind == Section::Kind::dependencies) return "dependencies";
  return kind == Section::Kind::extra ? "extra" : "group";
}

const TomlValue* LocalProject::uv_setting(std::string_view key) const {
  return document.find_path({"tool", "uv", key});
}

const Section* LocalProject::find_section(Section::Kind kind, std::string_view section_name) const {
  for (const Section& section : sections) {
    if (section.kind == kind && section.name == section_name) return &section;
  }
  return nullptr;
}

LocalProject read_local_sources(TomlValue document, const fs::path& folder) {
  LocalProject project{.folder = folder, .document = std::move(document)};
  for (const TomlValue* index : items_of(project.uv_setting("index"))) {
    project.indexes.push_back(read_configured_index(*index, folder));
  }
  if (const TomlValue* sources = project.uv_setting("sources")) {
    for (const TomlValue& entries : sources->as_table()) {
      for (const TomlValue* entry : items_of(&entries))
        project.sources.push_back(read_package_source(*entry, folder));
    }
  }
  return project;
}

LocalProject read_local_project(TomlValue document, const fs::path& folder) {
  LocalProject project = read_local_sources(std::move(document), folder);
  project.sections = {{.path = {"project", "dependencies"}}};
  if (const TomlValue* table = project.document.find("project")) read_project_table(*table, project);
  const TomlValue* package = project.uv_setting("package");
  project.is_package =
      !project.name.empty() &&
      (package != nullptr ? package->as_boolean() : project.document.find("build-system") != nullptr);
  for (Section& group : read_dependency_groups(project)) project.sections.push_back(std::move(group));
  return project;
}

PackageSource source_of_url(const Requirement& requirement, const fs::path& folder) {
  PackageSource source{.package = requirement.name, .value = requirement.url, .marker = requirement.marker};
  const std::string root = percent_encode(folder.string(), "/");
  for (const std::string_view spelling :
       {"file:///${PROJECT_ROOT}", "file://${PROJECT_ROOT}", "${PROJECT_ROOT}", "{root:uri}"}) {
    source.value = replace_all(source.value, spelling, "file://" + root);
  }
  source.value = with_variables_expanded(source.value);
  if (source.value.starts_with("file:") || !contains(source.value, ':')) {
    source.kind = PackageSource::Kind::path;
    source.value = path_from(folder, path_named_by(source.value));
  }
  return source;
}

std::string source_literal(const std::string& fields, const Marker& marker) {
  return fmt::format("{{ {}{} }}", fields,
                     marker.empty() ? "" : ", marker = " + double_quoted(marker.to_string()));
}

}  // namespace gpustack
