#pragma once

// The readers of single fields, which the parsers of a recipe's parts share.

#include <optional>
#include <string>
#include <vector>

#include "recipes/format/recipe.h"

namespace gpustack {

Specifiers recipe_bounds(const TomlValue& table, std::string_view key);
std::optional<std::vector<Requirement>> recipe_requirements(const TomlValue& table, std::string_view key);
/// The table's `when`.
BuildCondition recipe_condition(const TomlValue& table);
/// A string that must be one of `choices`.
std::string recipe_choice(const TomlValue& value, const std::vector<std::string>& choices);
/// A string whose placeholders are all among `names`.
std::string recipe_template(const TomlValue& value, const std::vector<std::string>& names);
/// A relative path that does not climb out of its folder.
std::string recipe_inner_path(const TomlValue& value, std::string_view folder);

/// `[source]` and `releases`.
std::vector<RecipeRelease> parse_recipe_releases(const TomlValue& recipe);

}  // namespace gpustack
