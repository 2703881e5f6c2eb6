#pragma once

// How uv reaches the indexes that gpustack sends it to: their names, and their logins.

#include <map>
#include <string>
#include <vector>

#include "project/project.h"
#include "system/process/process.h"

namespace gpustack {

/// The name of the default index, where the manifest names one.
constexpr std::string_view default_index_name = "gpu-stack-default";

/// The manifest's `pypi`. Empty where there is none, or pyproject.toml has a default index of its own.
std::string default_index_to_write(const Project& project);

/// The name by which uv knows each vendor's index, by its URL: the user's for that address, or else a free
/// one.
std::map<std::string, std::string> index_names_for_uv(const Project& project, const Lock& lock);

/// uv, to run on the project and on no environment but its own, with the logins of the manifest's
/// indexes.
Process uv_in_project(const Project& project, const Lock& lock, std::vector<std::string> arguments);

/// For fetching what is locked. Where an index puts secrets into its links, uv.lock has them, and
/// gpu-stack.lock does not.
HttpSettings http_for_locked_files(const Project& project);

}  // namespace gpustack
