#include "project/pyproject/workspace.h"

#include <fnmatch.h>

#include "base/text.h"
#include "project/local_url.h"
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

void add_workspace_member(Workspace& workspace, const fs::path& folder) {
  const auto text = read_file_if_present(folder / pyproject_file_name);
  if (!text) return;
  const std::string file = (folder / pyproject_file_name).lexically_relative(workspace.root().folder);
  LocalProject member = parse_local_project(*text, file, folder);
  if (const TomlValue* managed = member.uv_setting("managed"); managed != nullptr && !managed->as_boolean())
    return;
  if (member.name.empty()) throw member.document.error("a workspace member needs a `[project]` table");
  if (workspace.find_member(member.name) != nullptr) {
    throw member.document.error(fmt::format("two members of the workspace are named `{}`", member.name));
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

/// Adds a section and those that installing it brings along.
void add_with_implied_sections(const Workspace& workspace, const SectionName& name,
                               std::set<SectionName>& names) {
  const LocalProject* member = workspace.find_member(name.member);
  const Section* section = member != nullptr ? member->find_section(name.kind, name.name) : nullptr;
  if (section == nullptr || !names.insert(name).second) return;
  add_with_implied_sections(workspace, {name.member}, names);
  for (const std::string& group : section->included_groups)
    names.insert({name.member, Section::Kind::group, group});
  for (const Requirement& requirement : section->requirements) {
    add_with_implied_sections(workspace, {requirement.name}, names);
    for (const std::string& extra : requirement.extras) {
      add_with_implied_sections(workspace, {requirement.name, Section::Kind::extra, extra}, names);
    }
  }
}

void add_unless_conflicting(const Workspace& workspace, const SectionName& name,
                            std::set<SectionName>& selection) {
  std::set<SectionName> wider = selection;
  add_with_implied_sections(workspace, name, wider);
  const auto is_broken = [&](const std::vector<SectionName>& conflict) {
    return std::ranges::count_if(conflict, [&](const SectionName& side) { return wider.contains(side); }) > 1;
  };
  if (std::ranges::none_of(workspace.conflicts, is_broken)) selection = std::move(wider);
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

Workspace load_workspace(const fs::path& root, std::string_view text) {
  Workspace workspace;
  workspace.members.push_back(parse_local_project(text, pyproject_file_name, root));
  for (const auto& folder : member_folders(root, workspace.root().uv_setting("workspace"))) {
    add_workspace_member(workspace, folder);
  }
  workspace.default_groups = read_default_groups(workspace.root());
  for (const TomlValue* marker : items_of(workspace.root().uv_setting("environments"))) {
    workspace.environments.push_back(read_marker(marker));
  }
  for (const LocalProject& member : workspace.members) add_conflicts(member, workspace);
  return workspace;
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

std::vector<std::set<SectionName>> installable_selections(const Workspace& workspace) {
  std::vector<SectionName> all;
  for (const std::string& group : workspace.default_groups)
    all.push_back({workspace.root().name, Section::Kind::group, group});
  for (const LocalProject& member : workspace.members) {
    for (const Section& section : member.sections) all.push_back({member.name, section.kind, section.name});
  }
  if (workspace.conflicts.empty()) return {std::set<SectionName>(all.begin(), all.end())};

  std::vector<std::set<SectionName>> selections;
  for (const SectionName& seed : all) {
    const auto has_seed = [&](const std::set<SectionName>& selection) { return selection.contains(seed); };
    if (std::ranges::any_of(selections, has_seed)) continue;
    std::set<SectionName> selection;
    add_unless_conflicting(workspace, seed, selection);
    if (selection.empty()) continue;
    for (const SectionName& name : all) add_unless_conflicting(workspace, name, selection);
    selections.push_back(std::move(selection));
  }
  if (selections.empty())
    throw Error("pyproject.toml: `tool.uv.conflicts` leaves nothing that can be installed");
  return selections;
}

}  // namespace gpustack
