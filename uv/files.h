#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "project/project.h"
#include "system/process/process.h"

namespace gpustack {

/// Where aliases and recipes' source trees live, below the project's root.
constexpr std::string_view generated_folder_name = ".gpu-stack";
constexpr std::string_view uv_lock_file_name = "uv.lock";
/// The name of the default index, where the manifest names one.
constexpr std::string_view default_index_name = "gpu-stack-default";

/// The files that make plain uv keep a lock's builds.
struct UvFiles {
  std::string pyproject_text;
  /// The whole of .gpu-stack/, by path below it.
  std::map<std::string, std::string> generated;
  /// Platforms left out, and hand-written entries about to be replaced.
  std::vector<Note> notes;
};

void write_uv_files(const Project& project, const UvFiles& files);
/// How pyproject.toml or .gpu-stack/ departs from the lock, if it does.
std::optional<std::string> find_uv_files_drift(const Project& project, const Lock& lock);

/// The names that lead to this package through an alias. They include CPU twins that nothing requires yet, so
/// that a later `uv add` cannot bring one.
std::set<std::string> aliased_twins(const LockedTarget& locked, const LockedPackage& package);

/// The files in the folders of .gpu-stack/, by path below it, without what Python and editors leave there.
std::map<std::string, std::string> read_generated_files(const fs::path& root);

/// A digest of the generated files and of all in the lock that pyproject.toml's entries are made from. The
/// entries carry it, so a run that stopped between two writes leaves files that are seen not to match.
std::string uv_stamp(const Lock& lock, const std::map<std::string, std::string>& generated);

/// uv, to run on the project and on no environment but its own, with the credentials of the manifest's
/// indexes.
Process uv_in_project(const Project& project, const Lock& lock, std::vector<std::string> arguments);

/// Takes gpustack's entries out of the project around `start`, and removes the generated files. False when
/// there were none.
bool remove_uv_files(const fs::path& start);

}  // namespace gpustack
