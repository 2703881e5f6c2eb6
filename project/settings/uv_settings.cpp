#include "project/settings/uv_settings.h"

#include <ctime>

#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "project/settings/exclude_newer.h"
#include "project/toml_values.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/http/credentials.h"

namespace gpustack {
namespace {

bool is_switched_on(std::string_view text) {
  return contains(split("1 true t yes y on", ' '), lower(trim(text)));
}

bool parse_index_strategy(std::string_view name) {
  if (name == "first-index" || name == "first-match") return false;
  if (name == "unsafe-best-match" || name == "unsafe-first-match" || name == "unsafe-any-match") return true;
  throw Error(fmt::format("unknown index strategy `{}`", name),
              {"uv knows first-index, unsafe-first-match and unsafe-best-match"});
}

Request::Prereleases parse_prerelease_mode(std::string_view name) {
  if (name == "allow") return Request::Prereleases::allow;
  if (name == "disallow") return Request::Prereleases::disallow;
  if (name == "if-necessary" || name == "explicit" || name == "if-necessary-or-explicit") {
    return Request::Prereleases::if_necessary_or_explicit;
  }
  throw Error(fmt::format("unknown pre-release mode `{}`", name),
              {"uv knows allow, disallow, if-necessary and explicit"});
}

Request::Resolution parse_resolution(std::string_view name) {
  if (name == "highest") return Request::Resolution::highest;
  if (name == "lowest") return Request::Resolution::lowest;
  if (name == "lowest-direct") return Request::Resolution::lowest_direct;
  throw Error(fmt::format("unknown resolution `{}`", name), {"uv knows highest, lowest and lowest-direct"});
}

void ban_listed_in(const std::string& variable, Ban& ban) {
  const std::string names = environment_variable(variable).value_or("");
  for (const std::string_view name : split(names, ' ')) {
    if (!name.empty()) ban.packages.insert(normalize_name(name));
  }
}

std::optional<std::int64_t> parse_uv_exclude_newer(std::string_view text) {
  if (text == "false") return std::nullopt;
  return parse_exclude_newer(text, TimeZone::local, std::time(nullptr));
}

/// Takes in the sources of settings from the strongest to the weakest.
class SettingsMerger {
 public:
  void add_variables() {
    const fs::path here = fs::current_path();
    for (ConfiguredIndex& index : listed_indexes("UV_DEFAULT_INDEX", here)) {
      index.is_default = true;
      settings_.indexes.push_back(index);
    }
    append(settings_.indexes, listed_indexes("UV_INDEX", here));
    extra_indexes_ = listed_indexes("UV_EXTRA_INDEX_URL", here);
    if (const auto url = environment_variable("UV_INDEX_URL")) index_url_ = configure_index("", *url, here);
    const std::string links = environment_variable("UV_FIND_LINKS").value_or("");
    for (const std::string_view link : split(links, ',')) {
      if (!trim(link).empty()) settings_.find_links.push_back(configure_index("", link, here));
    }
    take_variable("UV_INDEX_STRATEGY", settings_.merges_indexes, parse_index_strategy);
    take_variable("UV_PRERELEASE", settings_.prereleases, parse_prerelease_mode);
    take_variable("UV_EXCLUDE_NEWER", settings_.exclude_newer, parse_uv_exclude_newer);
    take_variable("UV_RESOLUTION", settings_.resolution, parse_resolution);
    // As in uv, these cannot switch off what a file switches on.
    if (is_switched_on(environment_variable("UV_NO_BUILD").value_or(""))) no_build_ = true;
    if (is_switched_on(environment_variable("UV_NO_BINARY").value_or(""))) no_binary_ = true;
    ban_listed_in("UV_NO_BUILD_PACKAGE", settings_.no_build);
    ban_listed_in("UV_NO_BINARY_PACKAGE", settings_.no_binary);
    take_variable("UV_OFFLINE", offline_, is_switched_on);
  }

  void add_indexes(const TomlValue& table, const fs::path& base) {
    for (const TomlValue* index : items_of(table.find("index"))) {
      settings_.indexes.push_back(read_configured_index(*index, base));
    }
  }

  void add_table(const TomlValue& table, const fs::path& base) {
    add_indexes(table, base);
    add_network_settings(table);
    add_choice_settings(table);
    for (const std::string& url : table.strings_at("extra-index-url")) {
      extra_indexes_.push_back(configure_index("", url, base));
    }
    if (const TomlValue* url = table.find("index-url"); url != nullptr && !index_url_) {
      index_url_ = configure_index("", url->as_string(), base);
    }
    for (const std::string& link : table.strings_at("find-links")) {
      settings_.find_links.push_back(configure_index("", link, base));
    }
    for (const TomlValue* proxy : items_of(table.find("proxy-index"))) {
      std::string upstream = without_credentials(proxy->at("proxy-for").as_string());
      while (upstream.ends_with('/')) upstream.pop_back();
      settings_.proxies.try_emplace(upstream, read_configured_index(*proxy, base));
    }
    take_setting(table.find("index-strategy"), settings_.merges_indexes, parse_index_strategy);
    take_setting(table.find("offline"), offline_, is_switched_on);
    take_setting(table.find("no-index"), no_index_, is_switched_on);
  }

  bool add_file(const fs::path& path) {
    const auto text = read_file_if_present(path);
    if (text) add_table(parse_toml(*text, path.string()), path.parent_path());
    return text.has_value();
  }

  void add_user_and_system_files() {
    const fs::path home = environment_variable("HOME").value_or("/");
    add_file(fs::path(environment_variable("XDG_CONFIG_HOME").value_or(home / ".config")) / "uv/uv.toml");
    if (is_switched_on(environment_variable("UV_NO_SYSTEM_CONFIG").value_or(""))) return;
    const std::string folders = environment_variable("XDG_CONFIG_DIRS").value_or("/etc/xdg") + ":/etc";
    for (const std::string_view folder : split(folders, ':')) {
      if (!folder.empty() && add_file(fs::path(folder) / "uv/uv.toml")) return;
    }
  }

  UvSettings finish(NetworkFlags flags) {
    append(settings_.indexes, extra_indexes_);
    if (index_url_) {
      index_url_->is_default = true;
      settings_.indexes.push_back(*index_url_);
    }
    // A default index that is explicit serves nothing, and keeps the built-in one out.
    if (no_index_.value_or(false)) settings_.indexes = {{.is_default = true, .is_explicit = true}};
    for (ConfiguredIndex& link : settings_.find_links) link.index.is_flat = true;
    settings_.http.offline = flags.offline || offline_.value_or(false);
    settings_.http.refresh = flags.refresh;
    settings_.no_build.covers_all = no_build_.value_or(false);
    settings_.no_binary.covers_all = no_binary_.value_or(false);
    return std::move(settings_);
  }

 private:
  void add_choice_settings(const TomlValue& table) {
    take_setting(table.find("resolution"), settings_.resolution, parse_resolution);
    take_setting(table.find("prerelease"), settings_.prereleases, parse_prerelease_mode);
    take_by_package(table.children_at("prerelease-package"), settings_.prerelease_package,
                    parse_prerelease_mode);
    take_setting(table.find("exclude-newer"), settings_.exclude_newer, parse_uv_exclude_newer);
    take_by_package(table.children_at("exclude-newer-package"), settings_.exclude_newer_package,
                    parse_uv_exclude_newer);
    take_setting(table.find("no-build"), no_build_, is_switched_on);
    take_setting(table.find("no-binary"), no_binary_, is_switched_on);
    for (const std::string& name : table.strings_at("no-build-package"))
      settings_.no_build.packages.insert(normalize_name(name));
    for (const std::string& name : table.strings_at("no-binary-package"))
      settings_.no_binary.packages.insert(normalize_name(name));
  }

  void add_network_settings(const TomlValue& table) {
    HttpSettings& http = settings_.http;
    if (http.http_proxy.empty()) http.http_proxy = table.string_or("http-proxy");
    if (http.https_proxy.empty()) http.https_proxy = table.string_or("https-proxy");
    append(http.no_proxy, table.strings_at("no-proxy"));
    for (const std::string& host : table.strings_at("allow-insecure-host"))
      http.insecure_hosts.push_back(host);
  }

  /// Words of the form `url` or `name=url`.
  static std::vector<ConfiguredIndex> listed_indexes(const std::string& variable, const fs::path& base) {
    const std::string words = replace_all(environment_variable(variable).value_or(""), "\n", " ");
    std::vector<ConfiguredIndex> indexes;
    for (const std::string_view word : split(words, ' ')) {
      if (word.empty()) continue;
      const std::string name(word.substr(0, word.find('=')));
      const bool is_named = name != word && is_valid_name(name);
      indexes.push_back(
          configure_index(is_named ? name : "", word.substr(is_named ? name.size() + 1 : 0), base));
    }
    return indexes;
  }

  template <class Value, class Parse>
  static void take_variable(const std::string& variable, std::optional<Value>& setting, Parse parse) {
    try {
      if (const auto text = environment_variable(variable)) setting.emplace(parse(*text));
    } catch (const Error& fault) {
      throw Error(fmt::format("{}: {}", variable, fault.what()), fault.hints());
    }
  }

  template <class Value, class Parse>
  static void take_setting(const TomlValue* value, std::optional<Value>& setting, Parse parse) {
    if (value != nullptr && !setting) setting.emplace(located(*value, [&] { return parse(value->text); }));
  }

  template <class Value, class Parse>
  static void take_by_package(const std::vector<TomlValue>& entries, std::map<std::string, Value>& settings,
                              Parse parse) {
    for (const TomlValue& entry : entries)
      settings.try_emplace(normalize_name(entry.key), located(entry, [&] { return parse(entry.text); }));
  }

  UvSettings settings_;
  std::vector<ConfiguredIndex> extra_indexes_;
  std::optional<ConfiguredIndex> index_url_;
  std::optional<bool> no_index_;
  std::optional<bool> no_build_;
  std::optional<bool> no_binary_;
  std::optional<bool> offline_;
};

}  // namespace

ConfiguredIndex configure_index(const std::string& name, std::string_view location, const fs::path& base) {
  std::string url(trim(location));
  if (url.find("://") == std::string::npos) url = file_url_of(path_from(base, path_named_by(url)));
  while (url.ends_with('/')) url.pop_back();
  ConfiguredIndex configured{.index = {.name = name, .url = without_credentials(url)}};
  const LoginVariables variables(name);
  const auto user = environment_variable(variables.user);
  const auto password = environment_variable(variables.password);
  if (!name.empty() && (user || password)) {
    configured.authenticated_url =
        with_login(configured.index.url, {user.value_or(""), password.value_or("")});
  } else if (!url_credentials(url).empty()) {
    configured.authenticated_url = url;
  }
  return configured;
}

ConfiguredIndex read_configured_index(const TomlValue& table, const fs::path& base) {
  ConfiguredIndex configured = configure_index(table.string_or("name"), table.at("url").as_string(), base);
  configured.is_default = table.boolean_or("default", false);
  configured.is_explicit = table.boolean_or("explicit", false);
  configured.index.is_flat = table.string_or("format") == "flat";
  for (const TomlValue& code : table.children_at("ignore-error-codes")) {
    if (code.as_integer() == 403) configured.index.forbidden_means_absent = true;
  }
  return configured;
}

UvSettings load_uv_settings(const fs::path& root, const TomlValue* tool_uv, NetworkFlags flags) {
  SettingsMerger merger;
  merger.add_variables();
  const auto only_file = environment_variable("UV_CONFIG_FILE");
  const bool discovers = !only_file && !is_switched_on(environment_variable("UV_NO_CONFIG").value_or(""));
  if (only_file && !merger.add_file(fs::absolute(*only_file))) {
    throw Error(fmt::format("UV_CONFIG_FILE names {}, which does not exist", *only_file));
  }
  const bool reads_pyproject = discovers && !merger.add_file(root / "uv.toml");
  if (tool_uv != nullptr && reads_pyproject) merger.add_table(*tool_uv, root);
  // A project's own indexes count even where uv ignores the rest of its table.
  if (tool_uv != nullptr && !reads_pyproject) merger.add_indexes(*tool_uv, root);
  if (discovers) merger.add_user_and_system_files();
  return merger.finish(flags);
}

UvSettings load_uv_settings(const fs::path& start, NetworkFlags flags) {
  for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    const fs::path file = folder / "pyproject.toml";
    const TomlValue document = parse_toml(read_file_if_present(file).value_or(""), file.string());
    const TomlValue* tool_uv = document.find_path({"tool", "uv"});
    if (tool_uv != nullptr || fs::exists(folder / "uv.toml")) return load_uv_settings(folder, tool_uv, flags);
  }
  return load_uv_settings(start, nullptr, flags);
}

}  // namespace gpustack
