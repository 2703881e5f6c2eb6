#include "recipes/format/general.h"

#include "base/embedded.h"
#include "base/lists.h"
#include "base/quoting.h"
#include "platforms/frameworks.h"
#include "recipes/format/recipe_files.h"
#include "recipes/format/toolchain.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

constexpr std::string_view cmake_variable = "CMAKE_ARGS";

const Recipe& general_recipe() {
  static const Recipe recipe =
      parse_recipe(embedded_content(recipes_files(), "format/general.toml"), "general.toml");
  return recipe;
}

/// What the recipe says itself wins.
void put_on_general(Recipe& recipe) {
  const Recipe& general = general_recipe();
  if (const auto own = recipe.variables.find(std::string(cmake_variable)); own != recipe.variables.end())
    own->second = general.variables.at(own->first) + " " + own->second;
  recipe.variables.insert(general.variables.begin(), general.variables.end());
  append(recipe.values, general.values);
  append(recipe.edits, general.edits);
  append(recipe.cures, general.cures);
  if (find_by(recipe.prerequisites, &SystemPrerequisite::header, general.prerequisites[0].header) == nullptr)
    append(recipe.prerequisites, general.prerequisites);
  recipe.digest += general.digest;
}

void add_survey(const SourceSurvey& survey, Recipe& recipe) {
  recipe.links_torch |= survey.uses_torch;
  for (const std::string& library : survey.libraries) {
    if (!known_toolchain().libraries.contains(library))
      throw Error(fmt::format("the lock has an unknown library `{}` for {}", library, recipe.package),
                  {"run `gpustack lock`"});
    recipe.libraries.push_back(library);
  }
  sort_unique(recipe.libraries);
  append(recipe.tools,
         transformed(survey.tools, [](const std::string& line) { return Requirement::parse(line); }));
  for (const std::string& setting : survey.variables)
    recipe.variables.try_emplace(setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1));
  for (const std::string& option : survey.cmake_options)
    recipe.variables[std::string(cmake_variable)].insert(0, "-D" + option + " ");
  if (survey.asks_for_gpu) recipe.edits.push_back({"setup.py", std::string(gpu_question), "True", true});
  recipe.digest += survey.to_toml();
}

void add_settings(BuildSettings settings, Recipe& recipe) {
  // They were written for the user's other machines.
  std::erase_if(settings.variables, [](const auto& variable) {
    return contains(known_toolchain().target_variables, variable.first);
  });
  append(recipe.tools, settings.tools);
  recipe.links_torch |= find_by(settings.tools, &Requirement::name, torch_name()) != nullptr;
  std::vector<std::string> facts = transformed(settings.tools, &Requirement::to_string);
  for (const auto& [name, value] : settings.variables) facts.push_back(name + "=" + value);
  recipe.digest += toml_strings(facts) + toml_strings(settings.constraints) +
                   toml_strings(settings.config_settings) + toml_strings(settings.at_locked_version) +
                   (settings.is_isolated ? "" : "not isolated");
  recipe.settings = std::move(settings);
}

}  // namespace

Recipe choose_recipe(const fs::path& project_root, const std::string& package,
                     const std::optional<SourceSurvey>& survey, const BuildSettings& settings) {
  const bool has_own = !survey || contains(recipe_packages(project_root), package);
  Recipe recipe = has_own ? load_recipe(project_root, package) : Recipe();
  if (!survey && !recipe.is_general) return recipe;
  // The steps of a recipe that pins its own sources are for those alone.
  if (!has_own || (!recipe.is_general && !recipe.releases.empty())) {
    recipe = general_recipe();
    recipe.package = package;
    recipe.evidence = "general";
  } else {
    put_on_general(recipe);
  }
  recipe.is_general = true;
  if (survey) add_survey(*survey, recipe);
  add_settings(settings, recipe);
  recipe.digest = sha256(recipe.digest);
  return recipe;
}

}  // namespace gpustack
