#include "project/vendor_rows.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "project/toml_values.h"
#include "specs/name.h"

namespace gpustack {
namespace {

/// Each costs a request for every variant.
constexpr std::size_t most_paths = 8;

std::string read_folder_path(const TomlValue& value, bool may_name_release) {
  std::string path = value.as_string();
  while (path.ends_with('/')) path.pop_back();
  path.erase(0, path.find_first_not_of('/'));
  std::string rest = replace_all(path, "{cuda}", "");
  if (may_name_release) rest = replace_all(rest, "{release}", "");
  if (percent_encode(rest, "/+") != rest || rest.find("..") != std::string::npos) {
    throw value.error(fmt::format("`{}` is not a path below the index's `url`", path),
                      {fmt::format("it may have letters, digits, `/+-._` and {{cuda}}{}",
                                   may_name_release ? " or {release}" : "")});
  }
  return path;
}

PathPatterns read_name_patterns(const TomlValue* list) {
  std::set<std::string> patterns;
  for (const TomlValue* item : items_of(list)) {
    const std::string name = replace_all(replace_all(item->as_string(), "*", "x"), "?", "x");
    // An index that could supply any name would be an easy way to slip a package in.
    if (!is_valid_name(name) || item->text.find_first_of("*?") == 0) {
      throw item->error(fmt::format("`{}` is not a package's name", item->text),
                        {"it may have * and ?, though not at its start"});
    }
    patterns.insert(normalize_name(item->text));
  }
  return {{patterns.begin(), patterns.end()}};
}

VendorIndex read_any_row(const TomlValue& row) {
  // GCC 12 destroys a nested initializer twice if a later one throws.
  VendorIndex vendor;
  vendor.index.name = row.key;
  vendor.index.url = read_index_url(row.at("url"));
  vendor.run_by = row.string_or("run-by");
  vendor.cpu = row.string_or("cpu");
  vendor.packages = read_name_patterns(row.find("packages"));
  vendor.fall_backs = read_name_patterns(row.find("fall-backs"));
  vendor.addresses = {without_secrets(vendor.index.url)};
  if (const TomlValue* format = row.find("format")) {
    vendor.index.is_flat = format->as_string() == "flat";
    if (!vendor.index.is_flat && format->text != "simple")
      throw format->error(R"(`format` must be "simple" or "flat")");
  }
  if (!vendor.cpu.empty() && vendor.cpu != "aarch64" && vendor.cpu != "x86_64")
    throw row.at("cpu").error(R"(`cpu` must be "aarch64" or "x86_64")");
  if (const TomlValue* paths = row.find("paths")) {
    vendor.paths =
        transformed(items_of(paths), [](const TomlValue* path) { return read_folder_path(*path, true); });
    if (vendor.paths.empty() || vendor.paths.size() > most_paths)
      throw paths->error(fmt::format("`paths` must have from 1 to {} paths", most_paths));
  }
  if (const TomlValue* path = row.find("nightly-path")) vendor.nightly_path = read_folder_path(*path, false);
  for (const TomlValue* item : items_of(row.find("cuda"))) {
    const std::optional<MajorMinor> cuda = MajorMinor::parse(item->text);
    if (!cuda) throw item->error(fmt::format("`{}` is not a CUDA version such as \"13.0\"", item->text));
    vendor.variants.push_back(*cuda);
  }
  sort_unique(vendor.variants);
  std::ranges::reverse(vendor.variants);
  for (const TomlValue* item : items_of(row.find("ignore-error-codes")))
    vendor.index.absent_statuses.push_back(static_cast<int>(item->as_integer()));
  return vendor;
}

}  // namespace

std::string read_index_url(const TomlValue& value) {
  std::string url(trim(value.as_string()));
  while (url.ends_with('/')) url.pop_back();
  const std::string scheme = lower(url.substr(0, url.find("://")));
  if (!contains(url, ':') || (scheme != "https" && scheme != "http" && scheme != "file")) {
    throw value.error(
        fmt::format("`{}` must be a URL that starts with https://, http:// or file://", value.key));
  }
  located(value, [&] { require_escaped_login(url); });
  return url;
}

VendorIndex read_vendor_row(const TomlValue& row) {
  row.allow_keys({"url", "packages", "fall-backs", "paths", "nightly-path", "cuda", "cpu", "format",
                  "ignore-error-codes", "run-by"});
  VendorIndex vendor = read_any_row(row);
  if (vendor.packages.patterns.empty() && vendor.fall_backs.patterns.empty())
    throw row.error(fmt::format("index `{}` has no `packages` or `fall-backs` to supply", row.key),
                    {find_built_in_vendor(row.key) != nullptr
                         ? fmt::format("for a mirror of the built-in one, write {} = \"URL\"", row.key)
                         : "list their names under one of those keys"});
  if (vendor.has_page_per_release() && !vendor.packages.patterns.empty()) {
    throw row.at("packages")
        .error("an index with {release} in its `paths` has no page that lists all releases",
               {"list its packages under `fall-backs`"});
  }
  return vendor;
}

const std::vector<VendorIndex>& built_in_vendors() {
  static const std::vector<VendorIndex> vendors =
      transformed(parse_toml(embedded_content(platforms_files(), "vendors.toml"), "vendors.toml").children,
                  [](const TomlValue& row) {
                    VendorIndex vendor = read_any_row(row);
                    vendor.has_rebuilds = row.boolean_or("rebuilds", false);
                    vendor.index.ignores_no_store = true;
                    append(vendor.addresses, row.strings_at("aliases"));
                    return vendor;
                  });
  return vendors;
}

const VendorIndex* find_built_in_vendor(std::string_view name) {
  for (const VendorIndex& vendor : built_in_vendors()) {
    if (vendor.index.name == name) return &vendor;
  }
  return nullptr;
}

const VendorIndex& torchs_vendor() {
  return *std::ranges::find_if(
      built_in_vendors(), [](const VendorIndex& vendor) { return vendor.packages.matches(torch_name()); });
}

}  // namespace gpustack
