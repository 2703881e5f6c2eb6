#pragma once

#include <compare>
#include <set>
#include <string>
#include <vector>

#include "project/pyproject/local_project.h"

namespace gpustack {

/// Names a section of one member.
struct SectionName {
  std::string member;
  Section::Kind kind = Section::Kind::dependencies;
  std::string name;

  auto operator<=>(const SectionName&) const = default;
};

/// A pyproject.toml and the members of its uv workspace.
struct Workspace {
  /// The root comes first, even when it is not a project itself.
  std::vector<LocalProject> members;
  /// The root's groups that uv installs unasked.
  std::vector<std::string> default_groups;
  /// The user's own `tool.uv.environments`.
  std::vector<Marker> environments;
  /// No two sections of one set are installed together.
  std::vector<std::vector<SectionName>> conflicts;

  /// The indexes that the sources of members other than the root name.
  std::set<std::string> named_indexes;
  /// `members` matches a folder that is no project. Whether uv minds depends on what is in it.
  bool has_stray_folder = false;

  const LocalProject& root() const { return members.front(); }
  const LocalProject* find_member(std::string_view name) const;
  /// The member, or the root, whose `tool.uv.sources` serve that member's requirements on a package.
  const LocalProject& owner_of_sources(const LocalProject& member, std::string_view package) const;
  /// The Pythons that every member allows.
  Specifiers requires_python() const;
  /// One release of each Python that it allows, oldest first, up to one that no wheel is built for yet.
  std::vector<Version> allowed_pythons() const;
};

constexpr std::string_view pyproject_file_name = "pyproject.toml";

/// `text` is the root's pyproject.toml. The members' are read from disk. gpustack's own entries are left out.
Workspace load_workspace(const fs::path& root, std::string text);

/// The extras, or the groups, of all its members.
std::vector<std::string> section_names(const Workspace& workspace, Section::Kind kind);

/// The project that a `workspace` source of `owner` stands for, read from disk.
LocalProject member_named_by(const PackageSource& source, const LocalProject& owner);

/// With the sources and indexes that it has from the root of its own workspace.
LocalProject with_inherited_sources(LocalProject project);

/// The root of the workspace above `folder` that has it as a member, if there is one.
std::optional<fs::path> find_enclosing_workspace(const fs::path& folder);

}  // namespace gpustack
