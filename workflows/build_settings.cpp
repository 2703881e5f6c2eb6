#include "workflows/build_settings.h"

#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "project/toml_values.h"
#include "recipes/format/general.h"
#include "recipes/format/recipe_files.h"
#include "specs/name.h"
#include "system/process/git.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// A package's value in a table by package, or null.
const TomlValue* value_for(const TomlValue& settings, std::string_view table, const std::string& package) {
  for (const TomlValue& row : settings.children_at(table)) {
    if (normalize_name(row.key) == package) return &row;
  }
  return nullptr;
}

const TomlValue& requirement_in(const TomlValue& item) {
  return item.kind == TomlValue::Kind::table ? item.at("requirement") : item;
}

}  // namespace

BuildSettings build_settings_of(const Project& project, const std::string& package) {
  const TomlValue& all = project.settings.files.settings;
  BuildSettings settings{.is_isolated = !project.settings.no_build_isolation.covers(package)};
  for (const TomlValue* item : items_of(value_for(all, "extra-build-dependencies", package))) {
    settings.tools.push_back(read_requirement(requirement_in(*item)));
    if (item->boolean_or("match-runtime", false))
      settings.at_locked_version.push_back(settings.tools.back().name);
  }
  for (const TomlValue* item : items_of(all.find("build-constraint-dependencies")))
    settings.constraints.push_back(requirement_in(*item).as_string());
  if (const TomlValue* variables = value_for(all, "extra-build-variables", package)) {
    for (const TomlValue& variable : variables->as_table())
      settings.variables[variable.key] = variable.as_string();
  }
  for (const TomlValue* table :
       {value_for(all, "config-settings-package", package), all.find("config-settings")}) {
    if (table == nullptr) continue;
    for (const TomlValue& setting : table->as_table()) {
      for (const std::string& value : setting.as_strings())
        settings.config_settings.push_back(setting.key + "=" + value);
    }
  }
  return settings;
}

Recipe recipe_in(const Project& project, const std::string& package,
                 const std::optional<SourceSurvey>& survey) {
  return choose_recipe(project.root, package, survey, build_settings_of(project, package));
}

RecipeSource users_source(const Project& project, const std::string& location) {
  RecipeSource source{.location = std::string(without_fragment(location)),
                      .subdirectory = fragment_field(location, "subdirectory"),
                      .is_users = true};
  if (location.starts_with("git+")) {
    source.kind = RecipeSource::Kind::git;
    source.location = project.http.logins.with_given_secrets(GitSource::parse(source.location).repository);
    source.uses_lfs = wants_lfs(location);
  } else if (!is_web_url(location)) {
    source.location = path_named_by(location).string();
    if (fs::is_directory(project.root / source.location)) source.kind = RecipeSource::Kind::folder;
  }
  return source;
}

std::optional<std::string> pin_of_local_source(const Project& project, const std::string& location) {
  if (location.starts_with("git+") || is_web_url(location)) return std::nullopt;
  const RecipeSource source = users_source(project, location);
  return source.kind == RecipeSource::Kind::folder ? source_pin(source, project.root)
                                                   : sha256_of_file(project.root / source.location);
}

}  // namespace gpustack
