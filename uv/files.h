#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"
#include "project/pyproject/owned_entries.h"
#include "system/rollback.h"

namespace gpustack {

/// Where aliases and recipes' source trees live, below the project's root.
constexpr std::string_view generated_folder_name = ".gpu-stack";

/// The files that make plain uv keep a lock's builds.
struct UvFiles {
  /// One for each member of the workspace, in its order.
  std::vector<std::string> pyprojects;
  /// gpustack's part of .gpu-stack/, by path below it.
  std::map<std::string, std::string> generated;
  /// Those of the root's entries that hold on every machine.
  std::vector<TomlEntry> shared;
  /// The user's entries that these files keep off a target, and that those on disk do not.
  std::vector<std::string> newly_narrowed;
};

/// A member's pyproject.toml with these entries in the place of gpustack's earlier ones.
std::string text_with(const Workspace& workspace, const LocalProject& member, const OwnedEntries& owned);

/// The files that gpustack wrote in .gpu-stack/, by path below it. A tree is known by its first line.
std::map<std::string, std::string> read_generated_files(const fs::path& root);
void write_uv_files(const Project& project, const UvFiles& files, FileRollback& rollback);
/// Also removes the folders that this empties.
void remove_generated_files_but(const fs::path& root, const std::map<std::string, std::string>& kept);
/// For Lock::entries.
std::string digest_uv_files(const Project& project, const UvFiles& files);
/// How pyproject.toml or .gpu-stack/ departs from the lock, if it does.
std::optional<std::string> find_uv_files_drift(const Project& project, const Lock& lock);

/// The names that lead to this package through an alias. They include CPU twins that nothing requires yet, so
/// that a later `uv add` cannot bring one.
std::set<std::string> aliased_twins(const LockedTarget& locked, const LockedPackage& package);

/// Takes gpustack's entries out of the project around `start`, and removes the generated files. False when
/// there were none.
bool remove_uv_files(const fs::path& start, Reporter& reporter);

}  // namespace gpustack
