#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "project/lock/lock.h"
#include "project/manifest.h"
#include "project/pyproject/workspace.h"
#include "project/selections.h"
#include "system/http/client.h"

namespace gpustack {

/// A git, URL or path source whose metadata only uv, or a download, can give.
struct UnreadSource {
  std::string name;
  /// A git address, an archive's URL, or a file: URL.
  std::string url;
  /// As DirectPackage::location.
  std::string location;

  /// A workspace member with dynamic requirements. Those of all its extras count as the project's own.
  bool is_member = false;
};

/// Targets that no marker tells apart, and what is asked for them.
struct TargetGroup {
  /// As LockedTarget::stack_marker.
  Marker stack_marker;
  /// The manifest's, for these targets.
  std::vector<Requirement> frameworks;
  /// What pyproject.toml itself requires: dependencies, extras and groups of every member.
  std::vector<Requirement> own_requirements;
  /// The frameworks, and each member's sections in order, as the resolver must see them.
  std::vector<Requirement> routed_frameworks;
  std::vector<std::pair<SectionName, std::vector<Requirement>>> routed_sections;
  /// Complete but for recipes, preferences, unread sources and a default index that only uv knows. Its
  /// requirements are those of the first selection.
  Request request;
  std::vector<UnreadSource> unread_sources;
  /// The sources that are installed in place.
  std::set<std::string> editable;

  std::vector<Requirement> requirements_of(const Selection& selection) const;
};

/// All that the user's files and uv's settings say. gpustack's own entries in pyproject.toml do not count.
struct Project {
  /// The folder of gpu-stack.toml.
  fs::path root;
  std::string manifest_text;
  Manifest manifest;
  /// A pyproject.toml of format 1, as it is on disk. The workspace has what it stands for.
  std::optional<TomlValue> format_1_pyproject;
  /// uv then reads most settings from that file, and not from pyproject.toml.
  bool has_uv_toml = false;
  UvSettings settings;
  /// Its root is the minimal one that `lock` will create, where there is no pyproject.toml.
  Workspace workspace;
  std::optional<Lock> lock;
  std::vector<TargetGroup> groups;
  /// No setting names a default index, so uv's built-in one goes last in each request.
  bool uses_builtin_index = false;
  /// The settings', with the addresses of all indexes and sources.
  HttpSettings http;

  /// Whether pyproject.toml holds any of gpustack's.
  bool has_entries() const { return format_1_pyproject || !workspace.root().owned.empty(); }
};

/// The nearest folder with a gpu-stack.toml, from `start` upwards.
std::optional<fs::path> find_project_root(const fs::path& start);
/// The same, but an Error where there is none.
fs::path require_project_root(const fs::path& start);

/// For a folder that has no pyproject.toml. The targets' Pythons must have been chosen.
std::string minimal_pyproject(const Manifest& manifest, const fs::path& root);

/// With its bases.
Manifest read_manifest(const fs::path& root);

/// The folder of a project's environment, as uv chooses it: UV_PROJECT_ENVIRONMENT, else .venv, or what a
/// file in its place names.
fs::path environment_of_project(const fs::path& root);

/// Uses no network, and runs uv only when nothing else names a Python version, or pyproject.toml is missing.
Project load_project(const fs::path& start, NetworkFlags flags);
/// As it would be with these texts in gpu-stack.toml and pyproject.toml.
Project load_project_with(const fs::path& root, std::string manifest, std::optional<std::string> pyproject,
                          NetworkFlags flags);
/// As it would be if the manifest had no other target.
Project with_one_target(Project project, const std::string& name, NetworkFlags flags);

/// How to reach indexes from `start`, which need not be in a project.
struct IndexAccess {
  /// The default index, uv's built-in one if need be, comes last.
  std::vector<Index> indexes;
  HttpSettings http;
  std::vector<VendorIndex> vendors;
};
IndexAccess load_index_access(const fs::path& start, NetworkFlags flags);

/// A manifest counts only at the root of a workspace.
void refuse_workspace_member(const fs::path& root);

}  // namespace gpustack
