#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/toml/editor.h"
#include "project/settings/uv_settings.h"
#include "specs/requirement.h"

namespace gpustack {

/// One list of requirements: a project's dependencies, one of its extras, or one of its dependency groups.
struct Section {
  enum class Kind { dependencies, extra, group };

  Kind kind = Kind::dependencies;
  /// Normalized, and empty for the dependencies.
  std::string name;
  /// Those of included groups too.
  std::vector<Requirement> requirements;
  /// Directly or through others.
  std::vector<std::string> included_groups;
  /// Of a group, from `tool.uv.dependency-groups`.
  Specifiers requires_python;
  /// The key of its own list.
  TomlPath path;
};

/// "dependencies", "extra" or "group". The last two are also keys of the lock.
const char* word_for(Section::Kind kind);

/// One entry of `tool.uv.sources`, or the URL in a requirement.
struct PackageSource {
  enum class Kind { index, workspace, path, url };

  std::string package;
  Kind kind = Kind::url;
  /// An index's name, an absolute path, or a URL as a requirement would have it, git's included. For a
  /// workspace, its root, or nothing for the project's own.
  std::string value;
  Marker marker;
  /// Where these are set, it serves that extra or group alone.
  std::string extra;
  std::string group;
  bool is_editable = false;
  /// "file:line".
  std::string declared_at;
  /// Where it stands in its file, and what it says.
  TomlEntry entry;
};

/// What one pyproject.toml declares.
struct LocalProject {
  fs::path folder;
  /// In a workspace, without gpustack's entries.
  TomlValue document;
  /// The whole file, gpustack's entries included. Empty unless it was loaded as a workspace's member.
  std::string text;
  /// As PartedDocument::owned.
  std::vector<std::string> owned;
  /// Empty when it has no `[project]` table.
  std::string name;
  /// Nothing when it is dynamic.
  std::optional<Version> version;
  Specifiers requires_python;
  /// Only its build backend knows its dependencies or extras.
  bool has_dynamic_requirements = false;
  /// uv builds and installs it, and not just what it requires.
  bool is_package = false;
  /// The dependencies come first.
  std::vector<Section> sections;
  std::vector<PackageSource> sources;
  std::vector<ConfiguredIndex> indexes;

  /// A key of `[tool.uv]`, or null.
  const TomlValue* uv_setting(std::string_view key) const;
  const Section* find_section(Section::Kind kind, std::string_view section_name) const;
};

LocalProject read_local_project(TomlValue document, const fs::path& folder);
/// Only its sources and indexes. The rest may be in a form that its backend alone understands.
LocalProject read_local_sources(TomlValue document, const fs::path& folder);

/// The source that `name @ url` stands for in the project in `folder`.
PackageSource source_of_url(const Requirement& requirement, const fs::path& folder);

/// An entry of `tool.uv.sources`, as TOML. `fields` is such as `index = "pytorch"`.
std::string source_literal(const std::string& fields, const Marker& marker);

}  // namespace gpustack
