#include "project/index_access.h"

#include "base/text.h"
#include "base/url.h"
#include "project/vendor_rows.h"
#include "system/files.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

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

void add_vendor(VendorIndex vendor, ConfiguredIndex configured, const UvSettings& settings, Request& request,
                HttpSettings& http) {
  configured.index.is_flat = vendor.index.is_flat;
  Index reached = reach_index(configured, settings, http);
  reached.absent_statuses =
      vendor.index.absent_statuses.empty() ? reached.absent_statuses : vendor.index.absent_statuses;
  reached.ignores_no_store |= vendor.index.ignores_no_store;
  reached.is_built_in = vendor.index.is_built_in;
  vendor.index = std::move(reached);
  request.vendors.push_back(std::move(vendor));
}

void add_built_in_vendor(VendorIndex vendor, const UvSettings& settings, const Manifest& manifest,
                         Request& request, HttpSettings& http) {
  const std::string name = vendor.index.name;
  const auto written = manifest.vendor_roots.find(name);
  const bool is_written = written != manifest.vendor_roots.end();
  const std::string variable = fmt::format("GPU_STACK_{}_URL", name_in_variables(name));
  const std::string given =
      is_written && !written->second.empty() ? written->second : environment_variable(variable).value_or("");
  std::vector<std::string> steps;
  if (given.empty() && built_in_vendors_are_off()) steps.emplace_back("unset GPU_STACK_VENDOR_INDEXES");
  if (is_written ? written->second.empty() : vendor.has_rebuilds && !manifest.trusted_rebuilds.contains(name))
    steps.push_back(fmt::format("write under [indexes] in {}: {} = true", manifest_file_name, name));
  if (!steps.empty()) {
    vendor.how_to_turn_on = join(steps, ", and ");
    return request.vendors_off.push_back(std::move(vendor));
  }
  vendor.index.is_built_in = given.empty();
  const ConfiguredIndex configured =
      given.empty() ? built_in_index(name, vendor.index.url) : manifest_index(settings, name, given);
  add_vendor(std::move(vendor), configured, settings, request, http);
}

void add_vendors(const UvSettings& settings, const Manifest& manifest, Request& request, HttpSettings& http) {
  for (const VendorIndex& vendor : manifest.vendors)
    add_vendor(vendor, manifest_index(settings, vendor.index.name, vendor.index.url), settings, request,
               http);
  for (const VendorIndex& vendor : built_in_vendors()) {
    const auto replaces_it = [&](const VendorIndex& own) { return own.index.name == vendor.index.name; };
    if (std::ranges::none_of(manifest.vendors, replaces_it))
      add_built_in_vendor(vendor, settings, manifest, request, http);
  }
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
  for (const VendorIndex& vendor : built_in_vendors()) {
    if (url_origin(index.url) != url_origin(vendor.index.url)) continue;
    append(index.absent_statuses, vendor.index.absent_statuses);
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

  add_vendors(settings, manifest, request, http);
  // A placeholder may name one of the user's that uv would not search.
  for (const ConfiguredIndex& configured : indexes) {
    if (configured.is_explicit && !configured.index.name.empty())
      request.vendors.push_back(
          {.index = reach_index(configured, settings, http), .addresses = {configured.index.url}});
  }
  return fallback.has_value();
}

}  // namespace gpustack
