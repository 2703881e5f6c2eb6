#include "workflows/build_scope.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "project/toml_values.h"
#include "project/uv_scope.h"
#include "specs/name.h"
#include "system/process/uv_options.h"
#include "workflows/build_settings.h"
#include "workflows/known_metadata.h"

namespace gpustack {
namespace {

/// Of a path or workspace source.
fs::path folder_of(const LocalProject& owner, const PackageSource& source) {
  return source.kind == PackageSource::Kind::path ? fs::path(source.value)
                                                  : member_named_by(source, owner).folder;
}

LocalProject sources_in_folder(const fs::path& folder) {
  const fs::path file = folder / pyproject_file_name;
  return read_local_sources(parse_toml(read_file_if_present(file).value_or(""), file.string()), folder);
}

/// Copies sources into the pyproject.toml of another folder.
class SourceCopier {
 public:
  explicit SourceCopier(const Workspace& workspace) : workspace_(workspace) {}

  /// Those that `owner` has for a requirement, unless it has sources already.
  void add(const LocalProject& owner, const std::string& requirement) {
    const std::string name = required_name(requirement);
    if (sources_.contains(name)) return;
    for (const PackageSource& source : owner.sources) {
      if (source.package != name || !source.extra.empty() || !source.group.empty()) continue;
      if (source.kind == PackageSource::Kind::index) add_index(owner, source.value);
      const bool is_local =
          source.kind == PackageSource::Kind::path || source.kind == PackageSource::Kind::workspace;
      sources_[name].push_back(
          is_local
              ? source_literal("path = " + double_quoted(folder_of(owner, source).string()), source.marker)
              : source.entry.literal);
    }
  }

  std::string text() const {
    if (sources_.empty()) return {};
    std::string text =
        fmt::format("[tool.uv]\nindex = {}\n",
                    array_literal(transformed(indexes_, [](const auto& index) { return index.second; })));
    for (const auto& [name, sources] : sources_)
      text += fmt::format("sources.{} = {}\n", name, array_literal(sources));
    return text;
  }

 private:
  void add_index(const LocalProject& owner, const std::string& name) {
    for (const LocalProject* declarer : {&owner, &workspace_.root()}) {
      for (const TomlValue* declared : items_of(declarer->uv_setting("index"))) {
        if (declared->string_or("name") != name) continue;
        TomlValue index = *declared;
        make_paths_absolute(index, declarer->folder);
        indexes_.try_emplace(name, inline_toml(index));
      }
    }
  }

  const Workspace& workspace_;
  std::map<std::string, std::vector<std::string>> sources_;
  std::map<std::string, std::string> indexes_;
};

BuildAdditions extra_requirements(const Project& project, const std::string& name) {
  BuildAdditions additions;
  const BuildSettings settings = build_settings_of(project, name);
  for (const Requirement& tool : settings.tools)
    (contains(settings.at_locked_version, tool.name) ? additions.at_runtime_version : additions.requirements)
        .push_back(tool.to_string());
  return additions;
}

BuildAdditions additions_for(const Project& project, const LocalSource& source, const fs::path& tree) {
  BuildAdditions additions = extra_requirements(project, source.name);
  const Workspace& workspace = project.workspace;
  SourceCopier copier(workspace);
  // uv ignores the sources in an archive.
  if (fs::is_directory(source.path)) {
    const LocalProject* member = find_by(workspace.members, &LocalProject::folder, source.path);
    const LocalProject own = member != nullptr ? *member : sources_in_folder(tree);
    for (const TomlValue* item : items_of(own.document.find_path({"build-system", "requires"}))) {
      copier.add(own, item->as_string());
      if (member != nullptr) copier.add(workspace.root(), item->as_string());
    }
  }
  for (const std::string& requirement : additions.requirements) copier.add(workspace.root(), requirement);
  additions.sources = copier.text();

  const fs::path python = environment_of_project(project.root) / "bin/python";
  if (project.settings.no_build_isolation.covers(source.name) && fs::exists(python))
    additions.flags.push_back("--python=" + python.string());
  return additions;
}

std::string sources_in_checkout(const Project& project, std::string_view metadata, const fs::path& checkout,
                                const fs::path& tree) {
  const LocalProject owner = with_inherited_sources(sources_in_folder(path_from(tree, ".")));
  const auto url_of = [&](const PackageSource& source) -> std::string {
    if (source.kind == PackageSource::Kind::url) return source.value;
    if (source.kind != PackageSource::Kind::index)
      return "./" + percent_encode(folder_of(owner, source).lexically_relative(checkout).string(), "/");
    for (const ConfiguredIndex& configured : owner.indexes) {
      if (configured.index.name == source.value)
        return std::string(index_source_prefix) + configured.index.url;
    }
    throw Error(fmt::format("{}: index `{}` is not declared", source.declared_at, source.value));
  };
  std::string lines;
  for (const Requirement& requirement : Metadata::parse(metadata).requirements) {
    if (project.settings.no_sources.covers(requirement.name)) continue;
    for (const PackageSource& source : owner.sources) {
      if (source.package != requirement.name || !source.group.empty() ||
          (!source.extra.empty() && !contains(requirement.marker.extras(), source.extra)))
        continue;
      const Requirement sourced{
          .name = requirement.name, .url = url_of(source), .marker = requirement.marker && source.marker};
      lines += fmt::format("Requires-Dist: {}\n", sourced.to_string());
    }
  }
  return lines;
}

}  // namespace

BuildScope build_scope_of(const Project& project) {
  BuildScope scope{
      .uv = scope_for_backends(project),
      .additions = [&project](const LocalSource& source,
                              const fs::path& tree) { return additions_for(project, source, tree); },
      .sources_in_checkout = std::bind_front(sources_in_checkout, std::cref(project)),
      .declared = std::bind_front(declared_metadata_text, std::cref(project)),
      .recorded = std::bind_front(recorded_metadata_text, project.root)};
  if (const TomlValue* declared = project.settings.files.settings.find("dependency-metadata"))
    scope.identity += inline_toml(*declared);
  // Its Python may be the only one of that version.
  if (const fs::path environment = environment_of_project(project.root);
      fs::exists(environment / "bin/python"))
    scope.uv.variables["VIRTUAL_ENV"] = environment.string();
  for (const UvOption& option : uv_options()) {
    if (option.section != "builds") continue;
    if (const TomlValue* setting = project.settings.files.settings.find(option.name))
      scope.identity += option.name + inline_toml(*setting);
  }
  if (project.settings.no_build_isolation.covers_all) scope.identity += " not isolated";
  const Ban& no_sources = project.settings.no_sources;
  if (no_sources.covers_all) scope.identity += " no sources";
  for (const std::string& name : no_sources.packages) scope.identity += " no source of " + name;
  return scope;
}

}  // namespace gpustack
