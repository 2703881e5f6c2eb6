#include "uv/files.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "base/lists.h"
#include "base/text.h"
#include "platforms/frameworks.h"
#include "project/format_1/record.h"
#include "project/pyproject/tags.h"
#include "system/files.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// What [tool.gpu-stack] held of the generated files, and of all in the lock that the entries were made from.
std::string format_1_stamp(const Lock& lock, const std::map<std::string, std::string>& generated) {
  constexpr std::size_t stamp_length = 12;
  std::vector<std::string> facts = {lock.inputs};
  for (const LockedTarget& locked : lock.targets) {
    facts.push_back(locked.stack_marker.to_string());
    for (const LockedPackage& package : locked.packages) {
      if (!package.is_pinned && package.vendor.empty() && package.added.empty()) continue;
      facts.push_back(fmt::format("{} {} {} {} {} {}", locked.target.name, package.name,
                                  package.version.to_string(), package.vendor, package.sha256,
                                  join(package.added, ",")));
    }
  }
  for (const auto& [path, content] : generated) facts.push_back(fmt::format("{} {}", path, content));
  // A lock that was read has its targets in another order than one that was just solved.
  sort_unique(facts);
  return sha256(join(facts, "\n")).substr(0, stamp_length);
}

/// A formatter may lay out the generated TOML anew, as it may the entries.
std::string digest_of(std::vector<std::string> facts, const std::map<std::string, std::string>& generated) {
  for (const auto& [path, content] : generated) {
    try {
      facts.push_back(path + (path.ends_with(".toml") ? unordered_toml(parse_toml(content, path)) : content));
    } catch (const Error&) {
      facts.push_back(path);
    }
  }
  std::ranges::sort(facts);
  return sha256(join(facts, "\n"));
}

}  // namespace

std::map<std::string, std::string> read_generated_files(const fs::path& root) {
  const fs::path folder = root / generated_folder_name;
  std::map<std::string, std::string> files;
  std::error_code absent;
  for (fs::recursive_directory_iterator entry(folder, absent), end; entry != end; ++entry) {
    if (entry.depth() != 2 || entry->path().filename() != pyproject_file_name) continue;
    const std::string text = read_file(entry->path());
    if (text.find("# Written by gpustack") == std::string::npos &&
        text.find("# Written by `gpustack lock`") == std::string::npos)
      continue;
    for (const char* name : {"pyproject.toml", "build.json", "gpu_stack_backend.py"}) {
      const fs::path path = entry->path().parent_path() / name;
      if (const auto content = read_file_if_present(path))
        files[path.lexically_relative(folder)] = with_unix_line_ends(*content);
    }
  }
  return files;
}

std::set<std::string> aliased_twins(const LockedTarget& locked, const LockedPackage& package) {
  std::set<std::string> twins(package.stands_in_for.begin(), package.stands_in_for.end());
  const Framework* framework =
      package.gpu && package.gpu->is_gpu_build ? find_framework(package.name) : nullptr;
  if (framework != nullptr) twins.insert(framework->twins.begin(), framework->twins.end());
  std::erase_if(twins, [&](const std::string& twin) { return locked.find(twin) != nullptr; });
  return twins;
}

std::string text_with(const Workspace& workspace, const LocalProject& member, const OwnedEntries& owned) {
  const bool has_tags = member.text.find("gpustack") != std::string::npos;
  if (!has_tags && owned.entries.empty() && owned.narrowed.empty()) return member.text;
  return with_owned_entries(member.text, *member.document.file, owned, workspace.named_indexes);
}

std::string digest_uv_files(const Project& project, const UvFiles& files) {
  std::vector<std::string> facts;
  for (const std::string& text : files.pyprojects) {
    if (text.find("gpustack") != std::string::npos)
      append(
          facts,
          part_by_owner(text, parse_toml(text, pyproject_file_name), project.workspace.named_indexes).owned);
  }
  return digest_of(std::move(facts), files.generated);
}

std::optional<std::string> find_uv_files_drift(const Project& project, const Lock& lock) {
  const auto generated = read_generated_files(project.root);
  if (lock.version == 1 && project.format_1_pyproject)
    return find_format_1_drift(*project.format_1_pyproject, format_1_stamp(lock, generated));
  std::vector<std::string> facts;
  for (const LocalProject& member : project.workspace.members) append(facts, member.owned);
  if (!project.format_1_pyproject && fs::exists(project.root / pyproject_file_name) &&
      digest_of(facts, generated) == lock.entries)
    return std::nullopt;
  return facts.empty() ? "pyproject.toml does not have gpustack's entries"
                       : "gpustack's entries in pyproject.toml or .gpu-stack/ do not match gpu-stack.lock";
}

void write_uv_files(const Project& project, const UvFiles& files, FileRollback& rollback) {
  // In this order, pyproject.toml never points to a folder that is not there.
  for (const auto& [path, content] : files.generated)
    rollback.write(project.root / generated_folder_name / path, content);
  for (std::size_t at = 0; at < files.pyprojects.size(); ++at)
    rollback.write(project.workspace.members[at].folder / pyproject_file_name, files.pyprojects[at]);
}

void remove_generated_files_but(const fs::path& root, const std::map<std::string, std::string>& kept) {
  for (const auto& [name, content] : read_generated_files(root)) {
    if (kept.contains(name)) continue;
    fs::path path = root / generated_folder_name / name;
    fs::remove_all(path.parent_path() / "__pycache__");
    fs::remove(path);
    std::error_code not_empty;
    do {
      path = path.parent_path();
    } while (path != root && fs::remove(path, not_empty));
  }
}

bool remove_uv_files(const fs::path& start, Reporter& reporter) {
  // The manifest may have been deleted first.
  const fs::path root = find_project_root(start).value_or(start);
  const FileLock turn(root, &reporter);
  std::string text = read_file(root / pyproject_file_name);
  text = without_format_1_entries(text, parse_toml(text, pyproject_file_name));
  const Workspace workspace = load_workspace(root, std::move(text));
  bool changed = false;
  for (const LocalProject& member : workspace.members)
    changed |= write_file(member.folder / pyproject_file_name, text_with(workspace, member, {}));
  remove_generated_files_but(root, {});
  return changed;
}

}  // namespace gpustack
