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

std::string built_in_vendor_url() {
  const TomlValue vendors = parse_toml(embedded_content(platforms_files(), "vendors.toml"), "vendors.toml");
  return vendors.at(variant_vendor).at("url").as_string();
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

std::optional<ConfiguredIndex> default_index(const UvSettings& settings, const Manifest& manifest,
                                             const std::vector<ConfiguredIndex>& indexes) {
  if (!manifest.pypi_url.empty()) return configure_index("pypi", manifest.pypi_url, {});
  for (const ConfiguredIndex& configured : indexes) {
    if (configured.is_default) return configured;
  }
  if (settings.proxies.empty()) return std::nullopt;
  const ConfiguredIndex built_in = configure_index("pypi", uv_builtin_index(settings.http.offline), {});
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
  const ConfiguredIndex configured = configure_index(
      std::string(variant_vendor), given ? *given : built_in_vendor_url(), fs::current_path());
  VendorIndex vendor{.index = reach_index(configured, settings, http), .has_variants = true};
  vendor.index.forbidden_means_absent = true;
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
  if (!reached.authenticated_url.empty() && !contains(http.authenticated_urls, reached.authenticated_url)) {
    http.authenticated_urls.push_back(reached.authenticated_url);
  }
  Index index = configured.index;
  index.url = reached.index.url;
  return index;
}

bool choose_indexes(const UvSettings& settings, const Manifest& manifest, Request& request,
                    HttpSettings& http) {
  const std::vector<ConfiguredIndex> indexes = without_shadowed_indexes(settings.indexes);
  for (const ConfiguredIndex& configured : indexes) {
    // An explicit index's credentials also serve URL sources on its host.
    Index index = reach_index(configured, settings, http);
    if (configured.is_default || configured.is_explicit) continue;
    if (url_origin(index.url) == url_origin(built_in_vendor_url())) index.forbidden_means_absent = true;
    request.indexes.push_back(std::move(index));
  }
  const auto fallback = default_index(settings, manifest, indexes);
  if (fallback && !fallback->is_explicit) request.indexes.push_back(reach_index(*fallback, settings, http));
  request.merges_indexes = settings.merges_indexes.value_or(false);
  for (const ConfiguredIndex& link : settings.find_links)
    request.find_links.push_back(reach_index(link, settings, http));

  for (VendorIndex vendor : manifest.vendors) {
    vendor.index = reach_index(configure_index(vendor.index.name, vendor.index.url, {}), settings, http);
    request.vendors.push_back(std::move(vendor));
  }
  if (auto vendor = variant_vendor_index(settings, manifest, http))
    request.vendors.push_back(std::move(*vendor));
  return fallback.has_value();
}

}  // namespace gpustack
