#include "project/settings/configured_index.h"

#include "base/url.h"
#include "project/settings/config_files.h"
#include "project/settings/exclude_newer.h"

namespace gpustack {
namespace {

Authenticate read_authenticate(const TomlValue& table) {
  const std::string name = table.string_or("authenticate", "auto");
  if (name == "auto") return Authenticate::when_asked;
  if (name == "always") return Authenticate::always;
  if (name == "never") return Authenticate::never;
  throw table.at("authenticate").error("`authenticate` must be auto, always or never");
}

}  // namespace

ConfiguredIndex configure_index(const std::string& name, std::string_view location, const fs::path& base,
                                IndexFormat format) {
  ConfiguredIndex configured{.index = {.name = name, .is_flat = format == IndexFormat::flat},
                             .address = {.url = absolute_index_url(location, base)}};
  require_escaped_login(configured.address.url);
  if (!name.empty()) configured.address.login = LoginVariables(name).read();
  std::string& url = configured.index.url = without_secrets(configured.address.url);
  // A flat page's slash decides where its relative links lead.
  if (configured.index.is_flat && !url.starts_with("file:")) return configured;
  for (std::size_t end = std::min(url.find('?'), url.size()); end > 0 && url[end - 1] == '/';)
    url.erase(--end, 1);
  return configured;
}

ConfiguredIndex read_configured_index(const TomlValue& table, const fs::path& base) {
  const TomlValue& url = table.at("url");
  const IndexFormat format = table.string_or("format") == "flat" ? IndexFormat::flat : IndexFormat::simple;
  const std::string name = table.string_or("name");
  const std::string& location = url.as_string();
  ConfiguredIndex configured = located(url, [&] { return configure_index(name, location, base, format); });
  configured.is_default = table.boolean_or("default", false);
  configured.is_explicit = table.boolean_or("explicit", false);
  configured.address.authenticate = read_authenticate(table);
  Index& index = configured.index;
  for (const TomlValue& code : table.children_at("ignore-error-codes"))
    index.absent_statuses.push_back(static_cast<int>(code.as_integer()));
  if (const TomlValue* rules = table.find("cache-control")) index.cache_control = rules->string_or("api");
  index.exclude_newer = read_date_limits(table);
  return configured;
}

}  // namespace gpustack
