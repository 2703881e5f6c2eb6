#include "project/project.h"

#include "base/quoting.h"
#include "base/text.h"
#include "project/base/inventory_file.h"
#include "project/format_1/record.h"
#include "project/index_access.h"
#include "project/local_url.h"
#include "project/python_choice.h"
#include "project/target_groups.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

/// uv locks only with a Python that requires-python allows, so the bound goes down to this machine's where it
/// lacks the targets'.
MajorMinor oldest_python_to_allow(const Manifest& manifest, const fs::path& root) {
  MajorMinor oldest = manifest.targets.front().target.platform.python_version();
  for (const ManifestTarget& entry : manifest.targets)
    oldest = std::min(oldest, entry.target.platform.python_version());
  try {
    const auto own = python_that_uv_finds(root, "3");
    if (!own || python_that_uv_finds(root, ">=" + oldest.to_string())) return oldest;
    return std::min(oldest, series_of(*own));
  } catch (const Error&) {
    // A missing uv is reported by the step that cannot do without it.
    return oldest;
  }
}

void add_version_rules(const Manifest& manifest, const UvSettings& settings, Request& request) {
  request.allow_cpu = manifest.allow_cpu;
  request.assume_fit = manifest.assume_fit;
  request.base_choices = manifest.base_choices;
  request.prereleases = settings.prereleases;
  request.prerelease_package = settings.prerelease_package;
  request.resolution = settings.resolution;
  request.no_build = settings.no_build;
  request.no_binary = settings.no_binary;
  request.exclude_newer_package = settings.exclude_newer.by_package;
  request.exclude_newer = settings.exclude_newer.general.value_or(std::nullopt);
  // uv must accept what is locked, so the earlier of the two dates holds.
  if (manifest.exclude_newer) {
    request.exclude_newer =
        std::min(*manifest.exclude_newer, request.exclude_newer.value_or(*manifest.exclude_newer));
  }
}

UvSettings load_settings(const Project& project, NetworkFlags flags) {
  const LocalProject& root = project.workspace.root();
  UvSettings settings =
      load_uv_settings(project.root, {root.document.find_path({"tool", "uv"}), project.has_entries()}, flags);
  for (const LocalProject& member : project.workspace.members) {
    append(settings.member_indexes, member.indexes);
    const TomlValue* table = member.document.find_path({"tool", "uv"});
    if (table != nullptr && &member != &root) append(settings.files.warnings, warn_of_unknown_keys(*table));
  }
  return settings;
}

void add_target_groups(Project& project, NetworkFlags flags) {
  choose_pythons(project.manifest, project.root, project.lock, project.workspace.requires_python());
  const UvSettings& settings = project.settings = load_settings(project, flags);
  project.http = settings.http;
  project.groups = group_targets(project.manifest);
  for (TargetGroup& group : project.groups) {
    project.uses_builtin_index = !choose_indexes(settings, project.manifest, group.request, project.http);
    add_version_rules(project.manifest, settings, group.request);
    if (settings.wants_fewest_forks && !project.workspace.requires_python().empty())
      group.request.oldest_python = project.workspace.allowed_pythons().at(0);
    add_requirements(project.manifest, project.workspace, settings, group, project.http);
  }
}

Manifest manifest_with_bases(const fs::path& root, std::string_view text) {
  return parse_manifest(text, manifest_file_name,
                        [&](const std::string& file) { return read_inventory(root, file); });
}

}  // namespace

void refuse_workspace_member(const fs::path& root) {
  const auto above = find_enclosing_workspace(root);
  if (!above) return;
  throw Error(
      fmt::format(
          "{} is in a member of the uv workspace at {}, and uv takes a workspace's pins from its root alone",
          manifest_file_name, above->string()),
      {fmt::format("move {} to {}", manifest_file_name, above->string())});
}

std::string minimal_pyproject(const Manifest& manifest, const fs::path& root) {
  // The folder may well be named after a package that it needs, and a project cannot depend on its own name.
  const std::string name = replace_all(root.filename(), " ", "-") + "-project";
  return fmt::format(
      "[project]\nname = {}\nversion = \"0.1.0\"\nrequires-python = \">={}\"\ndependencies = []\n",
      double_quoted(is_valid_name(name) ? normalize_name(name) : "gpu-project"),
      oldest_python_to_allow(manifest, root).to_string());
}

Manifest read_manifest(const fs::path& root) {
  return manifest_with_bases(root, read_file(root / manifest_file_name));
}

std::optional<fs::path> find_project_root(const fs::path& start) {
  for (auto folder = path_from(fs::current_path(), start);; folder = folder.parent_path()) {
    std::error_code ignored;
    if (fs::exists(folder / manifest_file_name, ignored)) return folder;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

fs::path require_project_root(const fs::path& start) {
  if (!fs::is_directory(start)) throw Error(fmt::format("{} is not a folder", start.string()));
  if (const auto root = find_project_root(start)) return *root;
  throw Error(
      fmt::format("there is no {} in {} or above it", manifest_file_name,
                  path_from(fs::current_path(), start).string()),
      {"`gpustack init` writes one from this machine, and `gpustack init --hardware gb10` for another"});
}

fs::path environment_of_project(const fs::path& root) {
  return follow_venv_redirect(root / environment_variable("UV_PROJECT_ENVIRONMENT").value_or(".venv"));
}

Project load_project(const fs::path& start, NetworkFlags flags) {
  const fs::path root = require_project_root(start);
  return load_project_with(root, read_file(root / manifest_file_name),
                           read_file_if_present(root / pyproject_file_name), flags);
}

Project load_project_with(const fs::path& root, std::string manifest, std::optional<std::string> pyproject,
                          NetworkFlags flags) {
  Project project{.root = root, .manifest_text = std::move(manifest)};
  project.manifest = manifest_with_bases(root, project.manifest_text);
  project.lock = read_lock(project.root);
  refuse_workspace_member(project.root);
  std::optional<std::string> text = std::move(pyproject);
  if (!text) {
    choose_pythons(project.manifest, project.root, project.lock, {});
    text = minimal_pyproject(project.manifest, project.root);
  }
  project.workspace = load_workspace(project.root, *text);
  if (has_format_1_record(project.workspace.root().document)) {
    project.format_1_pyproject = parse_toml(*text, pyproject_file_name);
    project.workspace =
        load_workspace(project.root, without_format_1_entries(*text, *project.format_1_pyproject));
  }
  project.has_uv_toml = fs::exists(project.root / "uv.toml");
  add_target_groups(project, flags);
  return project;
}

Project with_one_target(Project project, const std::string& name, NetworkFlags flags) {
  std::erase_if(project.manifest.targets,
                [&](const ManifestTarget& entry) { return entry.target.name != name; });
  add_target_groups(project, flags);
  return project;
}

IndexAccess load_index_access(const fs::path& start, NetworkFlags flags) {
  const auto root = find_project_root(start);
  const UvSettings settings = load_uv_settings(root.value_or(path_from(fs::current_path(), start)), flags);
  IndexAccess access{.http = settings.http};
  Request request;
  if (!choose_indexes(settings, root ? read_manifest(*root) : Manifest(), request, access.http)) {
    request.indexes.push_back({.url = uv_builtin_index(access.http.offline)});
  }
  access.indexes = std::move(request.indexes);
  access.vendors = std::move(request.vendors);
  return access;
}

}  // namespace gpustack
