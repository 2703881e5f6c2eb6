#include "project/index_access.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "system/files.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

/// The one vendor that has a key of its own in the manifest.
constexpr std::string_view variant_vendor = "pytorch";

const std::string& built_in_vendor_url() {
  static const std::string url =
      parse_toml(embedded_content(platforms_files(), "vendors.toml"), "vendors.toml")
          .at(variant_vendor)
          .at("url")
          .as_string();
  return url;
}

bool built_in_vendors_are_off() {
  return contains(split("off 0 false no", ' '),
                  lower(environment_variable("GPU_STACK_VENDOR_INDEXES").value_or("on")));
}

const ConfiguredIndex* find_proxy(const UvSettings& settings, const Index& index) {
  for (const std::string& upstream : {index.name, index.url}) {
    if (const auto proxy = settings.proxies.find(upstream); proxy != settings.proxies.end())
      return &proxy->second;
  }
  return nullptr;
}

/// Its key names its login's variables, unless they are another index's. They win over a login in `url`.
ConfiguredIndex manifest_index(const UvSettings& settings, const std::string& name, const std::string& url) {
  ConfiguredIndex configured = configure_index(name, url, fs::current_path());
  if (is_name_taken(settings, name, url)) configured.address.login.reset();
  if (configured.address.login) configured.address.url = without_credentials(configured.address.url);
  return configured;
}

/// The user gave no login for an address that they never named.
ConfiguredIndex built_in_index(const std::string& name, const std::string& url) {
  return {.index = {.name = name, .url = url}, .address = {.url = url, .authenticate = Authenticate::never}};
}

std::optional<ConfiguredIndex> default_index(const UvSettings& settings, const Manifest& manifest,
                                             const std::vector<ConfiguredIndex>& indexes) {
  if (!manifest.pypi_url.empty()) return manifest_index(settings, "pypi", manifest.pypi_url);
  for (const ConfiguredIndex& configured : indexes) {
    if (configured.is_default) return configured;
  }
  if (settings.proxies.empty()) return std::nullopt;
  const ConfiguredIndex built_in = built_in_index("pypi", uv_builtin_index(settings.http.offline));
  return find_proxy(settings, built_in.index) != nullptr ? std::optional(built_in) : std::nullopt;
}

/// Of indexes with one name, only the first counts.
std::vector<ConfiguredIndex> without_shadowed_indexes(std::vector<ConfiguredIndex> indexes) {
  std::set<std::string> names;
  std::erase_if(indexes, [&](const ConfiguredIndex& configured) {
    return !configured.index.name.empty() && !names.insert(configured.index.name).second;
  });
  return indexes;
}

std::optional<VendorIndex> variant_vendor_index(const UvSettings& settings, const Manifest& manifest,
                                                HttpSettings& http) {
  const std::optional<std::string> given =
      manifest.pytorch_url ? manifest.pytorch_url : environment_variable("GPU_STACK_PYTORCH_URL");
  if (given ? given->empty() : built_in_vendors_are_off()) return std::nullopt;
  const std::string name(variant_vendor);
  const ConfiguredIndex configured =
      given ? manifest_index(settings, name, *given) : built_in_index(name, built_in_vendor_url());
  VendorIndex vendor{.index = reach_index(configured, settings, http), .has_variants = true};
  vendor.index.absent_statuses = {403};
  vendor.index.ignores_no_store = true;
  vendor.index.is_built_in = !given;
  for (const Framework& framework : known_frameworks()) {
    if (framework.vendor == variant_vendor) vendor.packages.push_back(framework.name);
  }
  return vendor;
}

}  // namespace

Index reach_index(const ConfiguredIndex& configured, const UvSettings& settings, HttpSettings& http) {
  const ConfiguredIndex* proxy = find_proxy(settings, configured.index);
  const ConfiguredIndex& reached = proxy != nullptr ? *proxy : configured;
  if (!contains(http.logins.addresses, reached.address)) http.logins.addresses.push_back(reached.address);
  Index index = reached.index;
  index.name = configured.index.name;
  index.is_flat = configured.index.is_flat;
  index.exclude_newer = configured.index.exclude_newer;
  if (url_origin(index.url) == url_origin(built_in_vendor_url())) {
    index.absent_statuses.push_back(403);
    index.ignores_no_store = true;
  }
  return index;
}

bool is_name_taken(const UvSettings& settings, std::string_view name, std::string_view url) {
  const auto takes_it = [&](const ConfiguredIndex& users) {
    return name_in_variables(users.index.name) == name_in_variables(name) &&
           url_origin(users.index.url) != url_origin(url);
  };
  return std::ranges::any_of(settings.indexes, takes_it) ||
         std::ranges::any_of(settings.member_indexes, takes_it) ||
         std::ranges::any_of(settings.proxies, [&](const auto& proxy) { return takes_it(proxy.second); });
}

bool choose_indexes(const UvSettings& settings, const Manifest& manifest, Request& request,
                    HttpSettings& http) {
  const std::vector<ConfiguredIndex> indexes = without_shadowed_indexes(settings.indexes);
  for (const ConfiguredIndex& configured : indexes) {
    // An explicit index's credentials also serve URL sources on its host.
    Index index = reach_index(configured, settings, http);
    if (!configured.is_default && !configured.is_explicit) request.indexes.push_back(std::move(index));
  }
  const auto fallback = default_index(settings, manifest, indexes);
  if (fallback && !fallback->is_explicit) request.indexes.push_back(reach_index(*fallback, settings, http));
  request.index_strategy = settings.index_strategy;
  if (request.index_strategy != Request::IndexStrategy::first_index) {
    // uv then passes over an index that turns it away.
    for (Index& index : request.indexes) append(index.absent_statuses, {401, 403, 407, 511});
  }
  for (const ConfiguredIndex& link : settings.find_links)
    request.find_links.push_back(reach_index(link, settings, http));

  for (VendorIndex vendor : manifest.vendors) {
    vendor.index = reach_index(manifest_index(settings, vendor.index.name, vendor.index.url), settings, http);
    request.vendors.push_back(std::move(vendor));
  }
  if (auto vendor = variant_vendor_index(settings, manifest, http))
    request.vendors.push_back(std::move(*vendor));
  return fallback.has_value();
}

}  // namespace gpustack
