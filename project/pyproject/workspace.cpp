#include "project/pyproject/workspace.h"

#include <fnmatch.h>

#include "base/text.h"
#include "project/local_url.h"
#include "project/pyproject/tags.h"
#include "project/toml_values.h"
#include "specs/name.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// Adds the folders below `folder` that the rest of a glob, from `first` on, matches.
void match_member_folders(const fs::path& folder, const std::vector<std::string_view>& pattern,
                          std::size_t first, std::set<fs::path>& matches) {
  if (first == pattern.size()) {
    matches.insert(path_from(folder, "."));
    return;
  }
  const std::string segment(pattern[first]);
  if (segment.find_first_of("*?[") == std::string::npos) {
    match_member_folders(folder / segment, pattern, first + 1, matches);
    return;
  }
  const bool recurses = segment == "**";
  if (recurses) match_member_folders(folder, pattern, first + 1, matches);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (!entry.is_directory(ignored) || (recurses && entry.is_symlink(ignored))) continue;
    if (fnmatch(segment.c_str(), entry.path().filename().c_str(), recurses ? FNM_PERIOD : 0) != 0) continue;
    match_member_folders(entry.path(), pattern, recurses ? first : first + 1, matches);
  }
}

std::set<fs::path> member_folders(const fs::path& root, const TomlValue* workspace) {
  std::set<fs::path> folders;
  if (workspace == nullptr) return folders;
  for (const std::string& pattern : workspace->strings_at("members")) {
    match_member_folders(pattern.starts_with('/') ? "/" : root, split(pattern, '/'), 0, folders);
  }
  for (const std::string& pattern : workspace->strings_at("exclude")) {
    const fs::path relative = path_from(root, pattern).lexically_relative(root);
    std::erase_if(folders, [&](const fs::path& folder) {
      return fnmatch(relative.c_str(), folder.lexically_relative(root).c_str(), 0) == 0;
    });
  }
  folders.erase(root);
  return folders;
}

LocalProject read_member(std::string text, TomlValue document, const fs::path& folder,
                         const std::set<std::string>& named_indexes) {
  PartedDocument parted = part_by_owner(text, std::move(document), named_indexes);
  LocalProject member = read_local_project(std::move(parted.users), folder);
  member.text = std::move(text);
  member.owned = std::move(parted.owned);
  return member;
}

void add_workspace_member(Workspace& workspace, const fs::path& folder) {
  const auto text = read_file_if_present(folder / pyproject_file_name);
  if (!text) {
    workspace.has_stray_folder |= fs::is_directory(folder);
    return;
  }
  const std::string file = (folder / pyproject_file_name).lexically_relative(workspace.root().folder);
  LocalProject member = read_member(*text, parse_toml(*text, file), folder, {});
  if (const TomlValue* managed = member.uv_setting("managed"); managed != nullptr && !managed->as_boolean())
    return;
  if (member.name.empty()) throw member.document.error("a workspace member needs a `[project]` table");
  if (workspace.find_member(member.name) != nullptr) {
    throw member.document.error(fmt::format("two members of the workspace are named `{}`", member.name));
  }
  for (const PackageSource& source : member.sources) {
    if (source.kind == PackageSource::Kind::index) workspace.named_indexes.insert(source.value);
  }
  workspace.members.push_back(std::move(member));
}

std::vector<std::string> read_default_groups(const LocalProject& root) {
  const TomlValue* setting = root.uv_setting("default-groups");
  const bool takes_all = setting != nullptr && setting->text == "all";
  const std::set<std::string> named =
      setting != nullptr ? read_package_names(setting) : std::set<std::string>{"dev"};
  std::vector<std::string> groups;
  for (const Section& section : root.sections) {
    if (section.kind == Section::Kind::group && (takes_all || named.contains(section.name))) {
      groups.push_back(section.name);
    }
  }
  return groups;
}

void add_conflicts(const LocalProject& member, Workspace& workspace) {
  for (const TomlValue* set : items_of(member.uv_setting("conflicts"))) {
    std::vector<SectionName>& names = workspace.conflicts.emplace_back();
    for (const TomlValue& item : set->as_array()) {
      const Section::Kind kind = item.find("extra") != nullptr   ? Section::Kind::extra
                                 : item.find("group") != nullptr ? Section::Kind::group
                                                                 : Section::Kind::dependencies;
      names.push_back({normalize_name(item.string_or("package", member.name)), kind,
                       normalize_name(item.string_or("extra", item.string_or("group")))});
    }
  }
}

}  // namespace

const LocalProject* Workspace::find_member(std::string_view name) const {
  return find_by(members, &LocalProject::name, name);
}

Specifiers Workspace::requires_python() const {
  std::vector<std::string> clauses;
  for (const LocalProject& member : members) {
    if (!member.requires_python.empty()) clauses.push_back(member.requires_python.to_string());
  }
  sort_unique(clauses);
  return Specifiers::parse(join(clauses, ","));
}

std::vector<Version> Workspace::allowed_pythons() const {
  constexpr int farthest_minor = 20;
  const Specifiers allowed = requires_python();
  std::vector<Version> pythons;
  for (int minor = 0; minor <= farthest_minor; ++minor) {
    for (int patch = 0; patch < 30; ++patch) {
      const Version python = *Version::parse(fmt::format("3.{}.{}", minor, patch));
      if (!allowed.contains(python)) continue;
      pythons.push_back(python);
      break;
    }
  }
  return pythons;
}

const LocalProject& Workspace::owner_of_sources(const LocalProject& member, std::string_view package) const {
  return find_by(member.sources, &PackageSource::package, package) != nullptr ? member : root();
}

Workspace load_workspace(const fs::path& root, std::string text) {
  TomlValue document = parse_toml(text, pyproject_file_name);
  // The root is read last, as an index of gpustack's is the user's once a member names it.
  Workspace workspace{.members = {{.folder = root}}};
  if (const TomlValue* name = document.find_path({"project", "name"}))
    workspace.members.front().name = read_package_name(*name);
  for (const auto& folder : member_folders(root, document.find_path({"tool", "uv", "workspace"}))) {
    add_workspace_member(workspace, folder);
  }
  workspace.members.front() =
      read_member(std::move(text), std::move(document), root, workspace.named_indexes);
  workspace.default_groups = read_default_groups(workspace.root());
  for (const TomlValue* marker : items_of(workspace.root().uv_setting("environments"))) {
    workspace.environments.push_back(read_marker(marker));
  }
  for (const LocalProject& member : workspace.members) add_conflicts(member, workspace);
  return workspace;
}

LocalProject member_named_by(const PackageSource& source, const LocalProject& owner) {
  const fs::path root = source.value.empty() ? find_enclosing_workspace(owner.folder).value_or(owner.folder)
                                             : fs::path(source.value);
  const Workspace workspace = load_workspace(root, read_file(root / pyproject_file_name));
  if (const LocalProject* member = workspace.find_member(source.package)) return *member;
  throw Error(fmt::format("{}: `{}` is not a member of the workspace", source.declared_at, source.package),
              {"add its folder to `tool.uv.workspace.members`"});
}

LocalProject with_inherited_sources(LocalProject project) {
  const std::optional<fs::path> folder = find_enclosing_workspace(project.folder);
  if (!folder) return project;
  const fs::path file = *folder / pyproject_file_name;
  LocalProject root = read_local_sources(parse_toml(read_file(file), file.string()), *folder);
  std::erase_if(root.sources, [&](const PackageSource& source) {
    return find_by(project.sources, &PackageSource::package, source.package) != nullptr;
  });
  append(project.sources, root.sources);
  append(project.indexes, root.indexes);
  return project;
}

std::optional<fs::path> find_enclosing_workspace(const fs::path& folder) {
  for (fs::path above = folder.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    const fs::path file = above / pyproject_file_name;
    std::error_code ignored;
    if (!fs::is_regular_file(file, ignored)) continue;
    // As for uv, the nearest pyproject.toml decides.
    const TomlValue document = parse_toml(read_file(file), file.string());
    const bool is_member =
        member_folders(above, document.find_path({"tool", "uv", "workspace"})).contains(folder);
    return is_member ? std::optional(above) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<std::string> section_names(const Workspace& workspace, Section::Kind kind) {
  std::vector<std::string> names;
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) {
      if (section.kind == kind) names.push_back(section.name);
    }
  }
  return names;
}

}  // namespace gpustack
