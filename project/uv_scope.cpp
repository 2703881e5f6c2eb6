#include "project/uv_scope.h"

#include "base/lists.h"
#include "base/quoting.h"
#include "base/toml/editor.h"
#include "base/url.h"
#include "system/files.h"

namespace gpustack {
namespace {

UvScope scope_without(const Project& project, const std::vector<std::string>& left_out) {
  UvScope scope = scope_of_project(project);
  const LoginSettings& logins = project.http.logins;
  // Unlike arguments, variables are not for every user of the machine to read.
  if (const std::string& url = project.manifest.pypi_url; !url.empty())
    scope.variables["UV_DEFAULT_INDEX"] = logins.with_given_secrets(without_secrets(url));

  TomlValue settings = project.settings.files.settings;
  std::erase_if(settings.children, [&](const TomlValue& setting) { return contains(left_out, setting.key); });
  // An explicit index that no source names is how uv takes a login for an address.
  std::vector<std::string> indexes;
  for (const NamedAddress& address : logins.addresses) {
    const std::string url = without_secrets(address.url);
    const auto is_it = [&](const ConfiguredIndex& configured) { return configured.address == address; };
    if (!is_web_url(url) || !logins.given_for(url) || std::ranges::any_of(project.settings.indexes, is_it))
      continue;
    indexes.push_back(fmt::format("{{ name = \"gpu-stack-login-{}\", url = {}, explicit = true }}",
                                  indexes.size(), double_quoted(logins.with_given_secrets(url))));
  }
  TomlValue more = parse_literal(array_literal(indexes));
  more.key = "index";
  merge_setting(settings, std::move(more));
  scope.settings = settings_outside_project(settings);
  return scope;
}

}  // namespace

UvScope scope_of_project(const Project& project) {
  UvScope scope{.root = project.root};
  if (project.http.offline) scope.variables["UV_OFFLINE"] = "1";
  return scope;
}

UvScope scope_for_backends(const Project& project) {
  // `uv pip` does not know their sources, so they are given as the backend's own.
  return scope_without(project, {"extra-build-dependencies"});
}

UvScope scope_for_tools(const Project& project) {
  UvScope scope = scope_without(project, {"no-binary", "no-binary-package"});
  for (const char* name : {"UV_NO_BINARY", "UV_NO_BINARY_PACKAGE"}) {
    if (environment_variable(name)) scope.variables[name] = std::nullopt;
  }
  return scope;
}

}  // namespace gpustack
