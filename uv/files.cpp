#include "uv/files.h"

#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "project/pyproject/owned_entries.h"
#include "system/files.h"
#include "system/http/credentials.h"
#include "system/process/uv.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

constexpr std::size_t stamp_length = 12;

/// Also removes the folders that this empties.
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

/// The index's URL in pyproject.toml has no credentials, so uv is given them by the index's name.
void pass_credentials(Process& uv, const Project& project, std::string_view name, std::string_view url) {
  const std::optional<Login> login = index_login(project.http.authenticated_urls, url);
  if (!login) return;
  const LoginVariables variables(name);
  uv.variables[variables.user] = login->user;
  if (!login->password.empty()) uv.variables[variables.password] = login->password;
}

}  // namespace

std::set<std::string> aliased_twins(const LockedTarget& locked, const LockedPackage& package) {
  std::set<std::string> twins(package.stands_in_for.begin(), package.stands_in_for.end());
  const Framework* framework =
      package.gpu && package.gpu->is_gpu_build ? find_framework(package.name) : nullptr;
  if (framework != nullptr) twins.insert(framework->twins.begin(), framework->twins.end());
  std::erase_if(twins, [&](const std::string& twin) { return locked.find(twin) != nullptr; });
  return twins;
}

std::map<std::string, std::string> read_generated_files(const fs::path& root) {
  const fs::path folder = root / generated_folder_name;
  std::map<std::string, std::string> files;
  std::error_code absent;
  for (fs::recursive_directory_iterator entry(folder, absent), end; entry != end; ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__pycache__") {
      entry.disable_recursion_pending();
    } else if (entry.depth() > 1 && entry->is_regular_file()) {
      // git may have changed the line ends.
      files[entry->path().lexically_relative(folder)] = replace_all(read_file(entry->path()), "\r\n", "\n");
    }
  }
  return files;
}

std::string uv_stamp(const Lock& lock, const std::map<std::string, std::string>& generated) {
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

Process uv_in_project(const Project& project, const Lock& lock, std::vector<std::string> arguments) {
  Process uv = uv_process(std::move(arguments));
  uv.directory = project.root;
  if (project.http.offline) uv.variables["UV_OFFLINE"] = "1";
  uv.variables["UV_PROJECT_ENVIRONMENT"] = environment_of_project(project.root).string();
  // These would make uv pass over gpustack's entries.
  for (const char* name : {"UV_NO_SOURCES", "UV_NO_SOURCES_PACKAGE"}) uv.variables[name] = std::nullopt;
  if (!project.manifest.pypi_url.empty()) {
    for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) uv.variables[name] = std::nullopt;
    pass_credentials(uv, project, default_index_name, without_credentials(project.manifest.pypi_url));
  }
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages) {
      if (!package.vendor.empty()) pass_credentials(uv, project, package.vendor, package.index);
    }
  }
  return uv;
}

std::optional<std::string> find_uv_files_drift(const Project& project, const Lock& lock) {
  return find_entry_drift(project.pyproject, uv_stamp(lock, read_generated_files(project.root)));
}

void write_uv_files(const Project& project, const UvFiles& files) {
  // In this order, pyproject.toml never points to a folder that is not there.
  for (const auto& [path, content] : files.generated)
    write_file(project.root / generated_folder_name / path, content);
  write_file(project.root / pyproject_file_name, files.pyproject_text);
  remove_generated_files_but(project.root, files.generated);
}

bool remove_uv_files(const fs::path& start) {
  // The manifest may have been deleted first.
  const fs::path root = find_project_root(start).value_or(start);
  const FileLock turn(root);
  const fs::path path = root / pyproject_file_name;
  const bool changed = write_file(path, original_pyproject(read_file(path), pyproject_file_name));
  remove_generated_files_but(root, {});
  return changed;
}

}  // namespace gpustack
