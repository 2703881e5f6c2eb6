#include "project/settings/config_files.h"

#include <array>

#include "base/text.h"
#include "base/toml/editor.h"
#include "project/local_url.h"
#include "project/toml_values.h"
#include "system/files.h"
#include "system/process/uv_options.h"

namespace gpustack {
namespace {

bool is_in_pyproject(const TomlValue& setting) {
  const UvOption* option = find_uv_option(setting.key);
  return option != nullptr && option->is_in_pyproject;
}

/// The settings of a folder: its uv.toml, or else its `[tool.uv]`.
std::optional<TomlValue> settings_of_folder(const fs::path& folder) {
  for (const char* name : {"uv.toml", "pyproject.toml"}) {
    const fs::path file = folder / name;
    const std::optional<std::string> text = read_file_if_present(file);
    if (!text) continue;
    if (file.stem() == "uv") return parse_toml(*text, file.string());
    try {
      const TomlValue document = parse_toml(*text, file.string());
      if (const TomlValue* table = document.find_path({"tool", "uv"})) return *table;
    } catch (const Error&) {
      // It is some other project's, and uv passes over it too.
      return std::nullopt;
    }
  }
  return std::nullopt;
}

bool has_setting_for_below(const TomlValue& table, UvOption::Verdict verdict) {
  return std::ranges::any_of(table.children, [&](const TomlValue& setting) {
    const UvOption* option = find_uv_option(setting.key);
    return option != nullptr && option->verdict == verdict && !option->is_in_pyproject;
  });
}

/// Takes in the files from the strongest to the weakest.
class ConfigReader {
 public:
  void add_project(const fs::path& root, OwnTable own) {
    const std::optional<std::string> only_file = environment_variable("UV_CONFIG_FILE");
    if (only_file && !add_file(fs::absolute(*only_file)))
      throw Error(fmt::format("UV_CONFIG_FILE names {}, which does not exist", *only_file));
    const bool discovers = !only_file && !variable_is_on("UV_NO_CONFIG");
    config.reads_pyproject = discovers && !add_file(root / "uv.toml");
    if (own.users != nullptr) {
      add_table(*own.users, root,
                [&](const TomlValue& setting) { return config.reads_pyproject || is_in_pyproject(setting); });
    } else if (config.reads_pyproject) {
      look_above(root, own);
    }
    if (discovers) add_user_and_system_files();
  }

  UvConfig config;

 private:
  void add_table(const TomlValue& table, const fs::path& base,
                 const std::function<bool(const TomlValue&)>& counts) {
    append(config.warnings, warn_of_unknown_keys(table));
    config.as_read += inline_toml(table);
    for (TomlValue setting : table.as_table()) {
      if (!counts(setting)) continue;
      if (contains(std::array{"index", "proxy-index", "index-url", "extra-index-url", "find-links"},
                   setting.key))
        make_paths_absolute(setting, base);
      merge_setting(config.settings, std::move(setting));
    }
  }

  bool add_file(const fs::path& path) {
    const auto text = read_file_if_present(path);
    if (text) add_table(parse_toml(*text, path.string()), path.parent_path(), std::not_fn(is_in_pyproject));
    return text.has_value();
  }

  void look_above(fs::path folder, OwnTable own) {
    while (folder.has_relative_path()) {
      folder = folder.parent_path();
      const std::optional<TomlValue> table = settings_of_folder(folder);
      if (!table) continue;
      config.above_decides_lock = has_setting_for_below(*table, UvOption::Verdict::honoured);
      if (config.above_decides_lock || has_setting_for_below(*table, UvOption::Verdict::uvs))
        config.file_above = *table->file;
      if (!own.has_gpustacks) add_table(*table, folder, std::not_fn(is_in_pyproject));
      return;
    }
  }

  void add_user_and_system_files() {
    add_file(config_folder() / "uv/uv.toml");
    if (variable_is_on("UV_NO_SYSTEM_CONFIG")) return;
    const std::string folders = environment_variable("XDG_CONFIG_DIRS").value_or("/etc/xdg") + ":/etc";
    for (const std::string_view folder : split(folders, ':')) {
      if (!folder.empty() && add_file(fs::path(folder) / "uv/uv.toml")) return;
    }
  }
};

}  // namespace

void merge_setting(TomlValue& table, TomlValue weaker) {
  const auto same = std::ranges::find_if(table.children, [&](const TomlValue& stronger) {
    // These two are one setting.
    return stronger.key == weaker.key ||
           (stronger.key.starts_with("preview") && weaker.key.starts_with("preview"));
  });
  if (same == table.children.end()) return table.children.push_back(std::move(weaker));
  if (same->kind != weaker.kind) return;
  for (TomlValue& child : weaker.children) {
    if (weaker.kind == TomlValue::Kind::table) {
      merge_setting(*same, std::move(child));
    } else {
      same->children.push_back(std::move(child));
    }
  }
}

UvConfig read_uv_config(const fs::path& root, OwnTable own) {
  ConfigReader reader;
  reader.add_project(root, own);
  return std::move(reader.config);
}

std::vector<std::string> warn_of_unknown_keys(const TomlValue& table) {
  std::vector<std::string> warnings;
  std::set<std::string> seen;
  const auto check = [&](const TomlValue& value, const std::string& name) {
    if (find_uv_option(name) != nullptr || !seen.insert(name).second) return;
    const auto nearest = nearest_spelling(name, transformed(uv_options(), &UvOption::name));
    warnings.emplace_back(
        value
            .error(fmt::format("gpustack does not know uv's setting `{}`, and ignores it{}", name,
                               nearest ? fmt::format("; did you mean `{}`?", *nearest) : ""))
            .what());
  };
  for (const TomlValue& setting : table.children) {
    check(setting, setting.key);
    std::vector<const TomlValue*> entries;
    if (contains(std::array{"index", "proxy-index", "workspace"}, setting.key)) entries = items_of(&setting);
    if (setting.key == "sources") {
      for (const TomlValue& of_package : setting.children) append(entries, items_of(&of_package));
    }
    for (const TomlValue* entry : entries) {
      for (const TomlValue& field : entry->children) check(field, setting.key + '.' + field.key);
    }
  }
  return warnings;
}

std::string settings_outside_project(const TomlValue& settings) {
  std::string text;
  for (const TomlValue& setting : settings.children) {
    const UvOption* option = find_uv_option(setting.key);
    if (option != nullptr && option->reach == UvOption::Reach::all)
      text += fmt::format("{} = {}\n", setting.key, inline_toml(setting));
  }
  return text;
}

void make_paths_absolute(TomlValue& value, const fs::path& base) {
  if (value.kind == TomlValue::Kind::string) value.text = absolute_index_url(value.text, base);
  for (TomlValue& child : value.children) {
    if (value.kind == TomlValue::Kind::array || child.key == "url") make_paths_absolute(child, base);
  }
}

std::string absolute_index_url(std::string_view location, const fs::path& base) {
  location = trim(location);
  const bool is_url = location.find("://") != std::string_view::npos;
  // Taken for a path, it would be printed with its password.
  if (!is_url && (location.starts_with("http:") || location.starts_with("https:")))
    throw Error("an index's address lacks the `//` after its `http:` or `https:`");
  return is_url ? std::string(location) : file_url_of(path_from(base, path_named_by(location)));
}

}  // namespace gpustack
