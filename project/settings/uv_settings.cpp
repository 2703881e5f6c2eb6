#include "project/settings/uv_settings.h"

#include "base/text.h"
#include "project/settings/exclude_newer.h"
#include "project/toml_values.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/process/uv_options.h"

namespace gpustack {
namespace {

Request::IndexStrategy parse_index_strategy(std::string_view name) {
  if (name == "first-index" || name == "first-match") return Request::IndexStrategy::first_index;
  if (name == "unsafe-first-match" || name == "unsafe-any-match") return Request::IndexStrategy::first_match;
  if (name == "unsafe-best-match") return Request::IndexStrategy::best_match;
  throw Error(fmt::format("unknown index strategy `{}`", name),
              {"uv knows first-index, unsafe-first-match and unsafe-best-match"});
}

Request::Prereleases parse_prerelease_mode(std::string_view name) {
  if (name == "allow") return Request::Prereleases::allow;
  if (name == "disallow") return Request::Prereleases::disallow;
  if (name == "explicit") return Request::Prereleases::only_explicit;
  if (name == "if-necessary" || name == "if-necessary-or-explicit") {
    return Request::Prereleases::if_necessary;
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

/// Whether it is `on`, for a setting of two values.
auto choice_between(std::string_view on, std::string_view off) {
  return [=](std::string_view name) {
    if (name != on && name != off) throw Error(fmt::format("`{}` is neither {} nor {}", name, off, on));
    return name == on;
  };
}

/// "no-build" has UV_NO_BUILD.
std::string variable_for(std::string_view key) { return "UV_" + name_in_variables(key); }

/// Words of the form `url` or `name=url`, or the name of one of `configured`.
std::vector<ConfiguredIndex> indexes_in_variable(const std::string& variable,
                                                 const std::vector<ConfiguredIndex>& configured = {}) {
  return transformed(words_of_variable(variable), [&](const std::string& word) {
    const std::string name = word.substr(0, word.find('='));
    const bool is_named = name != word && is_valid_name(name);
    ConfiguredIndex index = configure_index(is_named ? name : "", word.substr(is_named ? name.size() + 1 : 0),
                                            fs::current_path());
    const auto known =
        std::ranges::find_if(configured, [&](const auto& other) { return other.index.name == word; });
    if (known != configured.end() && !fs::exists(word)) index = {known->index, known->address};
    index.is_from_variable = true;
    return index;
  });
}

class SettingsReader {
 public:
  explicit SettingsReader(UvSettings& settings) : settings_(settings), table_(settings.files.settings) {}

  void read_indexes() {
    const std::vector<ConfiguredIndex> configured =
        transformed(items_of(table_.find("index")),
                    [](const TomlValue* index) { return read_configured_index(*index, {}); });
    std::vector<ConfiguredIndex>& indexes = settings_.indexes =
        indexes_in_variable("UV_DEFAULT_INDEX", configured);
    for (ConfiguredIndex& index : indexes) index.is_default = true;
    append(indexes, indexes_in_variable("UV_INDEX", configured));
    append(indexes, configured);
    append(indexes, indexes_in_variable("UV_EXTRA_INDEX_URL"));
    for (const std::string& url : table_.strings_at("extra-index-url"))
      indexes.push_back(configure_index("", url, {}));
    read("index-url", [&](std::string_view url) {
      indexes.push_back(configure_index("", url, fs::current_path()));
      indexes.back().is_default = true;
    });
    // A default index that is explicit serves nothing, and keeps the built-in one out.
    settings_.no_index = table_.boolean_or("no-index", false);
    if (settings_.no_index) indexes = {{.is_default = true, .is_explicit = true}};

    std::vector<std::string> links = words_of_variable("UV_FIND_LINKS", ',');
    append(links, table_.strings_at("find-links"));
    for (const std::string& link : links)
      settings_.find_links.push_back(configure_index("", link, fs::current_path(), IndexFormat::flat));
    read("index-strategy", settings_.index_strategy, parse_index_strategy);
  }

  void read_proxy_indexes() {
    const auto add = [&](const std::string& upstream, const ConfiguredIndex& proxy) {
      const bool is_url = upstream.find("://") != std::string::npos;
      settings_.proxies.try_emplace(is_url ? configure_index("", upstream, {}).index.url : upstream, proxy);
    };
    for (const ConfiguredIndex& proxy : indexes_in_variable("UV_PROXY_INDEX")) {
      const std::string variable = "UV_PROXY_INDEX_" + name_in_variables(proxy.index.name) + "_PROXY_FOR";
      const std::optional<std::string> upstream = environment_variable(variable);
      if (!upstream) throw Error(fmt::format("UV_PROXY_INDEX needs {} too", variable));
      add(*upstream, proxy);
    }
    for (const TomlValue* proxy : items_of(table_.find("proxy-index")))
      add(proxy->at("proxy-for").as_string(), read_configured_index(*proxy, {}));
  }

  void read_choices() {
    read("resolution", settings_.resolution, parse_resolution);
    read("prerelease", settings_.prereleases, parse_prerelease_mode);
    for (const TomlValue& entry : table_.children_at("prerelease-package")) {
      settings_.prerelease_package.try_emplace(
          normalize_name(entry.key), located(entry, [&] { return parse_prerelease_mode(entry.text); }));
    }
    read("fork-strategy", settings_.wants_fewest_forks, choice_between("fewest", "requires-python"));
    settings_.exclude_newer = read_date_limits(table_);
    read("exclude-newer", [&](std::string_view text) {
      settings_.exclude_newer.general.emplace(parse_uv_exclude_newer(text));
    });
    settings_.no_build = read_ban("no-build");
    settings_.no_binary = read_ban("no-binary");
    settings_.no_sources = read_ban("no-sources");
    settings_.no_build_isolation = read_ban("no-build-isolation");
    settings_.upgrade = table_.boolean_or("upgrade", false);
    settings_.upgrade_packages = read_requirements(table_.find("upgrade-package"));
  }

  void read_network(NetworkFlags flags) {
    HttpSettings& http = settings_.http;
    http.offline =
        flags.offline || (environment_variable("UV_OFFLINE") ? variable_is_on("UV_OFFLINE")
                                                             : table_.boolean_or("offline", false));
    http.refresh = flags.refresh || (is_on("no-cache") && !http.offline);
    http.http_proxy = table_.string_or("http-proxy");
    http.https_proxy = table_.string_or("https-proxy");
    http.no_proxy = table_.strings_at("no-proxy");
    http.insecure_hosts = words_of_variable("UV_INSECURE_HOST");
    for (const TomlValue* host : items_of(table_.find("allow-insecure-host"))) {
      const TomlValue* port = host->find("port");
      http.insecure_hosts.push_back(host->kind != TomlValue::Kind::table
                                        ? host->as_string()
                                        : host->at("host").as_string() +
                                              (port != nullptr ? ":" + port->text : ""));
    }
    if (const TomlValue* count = table_.find("concurrent-downloads"))
      http.concurrent_downloads =
          static_cast<std::size_t>(std::clamp<std::int64_t>(count->as_integer(), 1, 10'000));
    read("keyring-provider", http.logins.uses_keyring, choice_between("subprocess", "disabled"));
    std::vector<std::string> previews = words_of_variable("UV_PREVIEW_FEATURES", ',');
    for (const char* key : {"preview", "preview-features"})
      append(previews, transformed(items_of(table_.find(key)), &TomlValue::text));
    http.logins.uses_system_store =
        variable_is_on("UV_PREVIEW") || contains(previews, "true") || contains(previews, "native-auth");
  }

 private:
  /// Gives `take` the text of the setting's variable, or else of the setting, if either is there.
  void read(std::string_view key, const std::function<void(std::string_view)>& take) const {
    const std::optional<std::string> text = environment_variable(variable_for(key));
    if (const TomlValue* value = table_.find(key); value != nullptr && !text)
      located(*value, [&] { take(value->text); });
    try {
      if (text) take(*text);
    } catch (const Error& fault) {
      throw Error(fmt::format("{}: {}", variable_for(key), fault.what()), fault.hints());
    }
  }

  template <class Value, class Parse>
  void read(std::string_view key, Value& setting, Parse parse) const {
    read(key, [&](std::string_view text) { setting = parse(text); });
  }

  /// As in uv, the variable cannot switch off what a file switches on.
  bool is_on(std::string_view key) const {
    return variable_is_on(variable_for(key)) || table_.boolean_or(key, false);
  }

  Ban read_ban(const std::string& key) const {
    Ban ban{is_on(key), read_package_names(table_.find(key + "-package"))};
    if (find_uv_option(variable_for(key + "-package")) == nullptr) return ban;
    for (const std::string& name : words_of_variable(variable_for(key + "-package")))
      ban.packages.insert(normalize_name(name));
    return ban;
  }

  UvSettings& settings_;
  const TomlValue& table_;
};

}  // namespace

UvSettings load_uv_settings(const fs::path& root, OwnTable own, NetworkFlags flags) {
  UvSettings settings{.files = read_uv_config(root, own)};
  SettingsReader reader(settings);
  reader.read_indexes();
  reader.read_proxy_indexes();
  reader.read_choices();
  reader.read_network(flags);
  return settings;
}

UvSettings load_uv_settings(const fs::path& start, NetworkFlags flags) {
  const fs::path file = start / "pyproject.toml";
  const TomlValue document = parse_toml(read_file_if_present(file).value_or(""), file.string());
  return load_uv_settings(start, {document.find_path({"tool", "uv"})}, flags);
}

}  // namespace gpustack
