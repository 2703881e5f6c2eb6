#include "uv/index_access.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/url.h"
#include "project/index_access.h"
#include "project/toml_values.h"
#include "project/uv_scope.h"
#include "system/files.h"
#include "uv/lock_file.h"

namespace gpustack {
namespace {

/// The index's URL in pyproject.toml has no login, so uv is given it by the index's name.
void pass_login(UvScope& scope, const Project& project, std::string_view name, std::string_view url) {
  const LoginVariables variables(name);
  const std::optional<Login> login = project.http.logins.given_for(url);
  // Another machine chose this name, which here is also that of another index. Neither login may cross over.
  const bool is_shared = is_name_taken(project.settings, name, url);
  if (!login && !is_shared) return;
  const auto pass = [&](const std::string& variable, const std::string& value) {
    scope.variables[variable] = is_shared || value.empty() ? std::nullopt : std::optional(value);
  };
  pass(variables.user, login.value_or(Login()).user);
  pass(variables.password, login.value_or(Login()).password);
}

}  // namespace

std::string default_index_to_write(const Project& project) {
  return std::ranges::any_of(project.workspace.root().indexes, &ConfiguredIndex::is_default)
             ? ""
             : project.manifest.pypi_url;
}

std::map<std::string, std::string> index_names_for_uv(const Project& project, const Lock& lock) {
  std::map<std::string, std::string> users;
  std::set<std::string> taken;
  for (const LocalProject& member : project.workspace.members) {
    for (const ConfiguredIndex& configured : member.indexes) {
      taken.insert(configured.index.name);
      if (&member == &project.workspace.root() && !configured.index.name.empty())
        users.emplace(configured.index.url, configured.index.name);
    }
  }
  for (const Index& index : project.groups.front().request.indexes) taken.insert(index.name);
  const auto is_free = [&](const std::string& name, const std::string& url) {
    // Names that differ may still share their login's variables.
    const auto is_anothers = [&](const auto& known) {
      return name_in_variables(known) == name_in_variables(name);
    };
    return !is_name_taken(project.settings, name, url) && std::ranges::none_of(taken, is_anothers);
  };
  std::map<std::string, std::string> names;
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages) {
      if (package.vendor.empty() || names.contains(package.index)) continue;
      std::string name = package.vendor;
      while (!is_free(name, package.index)) name.insert(0, "gpu-stack-");
      taken.insert(name);
      names[package.index] = users.contains(package.index) ? users.at(package.index) : name;
    }
  }
  return names;
}

Process uv_in_project(const Project& project, const Lock& lock, std::vector<std::string> arguments) {
  UvScope scope = scope_of_project(project);
  if (!project.manifest.pypi_url.empty()) {
    for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) scope.variables[name] = std::nullopt;
    const std::string url = without_secrets(project.manifest.pypi_url);
    pass_login(scope, project, default_index_name, url);
    if (!project.settings.files.reads_pyproject)
      scope.variables["UV_DEFAULT_INDEX"] = project.http.logins.with_given_secrets(url);
  }
  const std::map<std::string, std::string> names = index_names_for_uv(project, lock);
  for (const auto& [url, name] : names) pass_login(scope, project, name, url);
  // The names on disk may be others, until the next lock.
  const LocalProject& root = project.workspace.root();
  const TomlValue on_disk =
      project.format_1_pyproject.value_or(parse_toml(names.empty() ? "" : root.text, pyproject_file_name));
  for (const TomlValue* index : items_of(on_disk.find_path({"tool", "uv", "index"}))) {
    const std::string url = index->string_or("url");
    if (names.contains(url)) pass_login(scope, project, index->string_or("name"), url);
  }
  return uv_on_project(scope, std::move(arguments));
}

HttpSettings http_for_locked_files(const Project& project) {
  HttpSettings http = project.http;
  const std::string text = read_file_if_present(project.root / uv_lock_file_name).value_or("");
  for (const std::string_view quoted : split(text, '"')) {
    if (is_web_url(quoted) && without_secrets(quoted) != quoted) http.logins.links.emplace_back(quoted);
  }
  return http;
}

}  // namespace gpustack
