#pragma once

#include <string>
#include <vector>

#include "base/fs.h"
#include "recipes/format/recipe.h"

namespace gpustack {

/// The packages that have a recipe, the project's own or a built-in one, sorted. Parses no built-in recipe.
std::vector<std::string> recipe_packages(const fs::path& project_root);

/// The project's own recipe for the package, else the built-in one. An Error when there is neither.
Recipe load_recipe(const fs::path& project_root, const std::string& package);

/// Changes when the project's own recipes do, or the local sources that they name. Empty when it has none.
std::string recipes_digest(const fs::path& project_root, int format_version);

/// The commit, tag or SHA-256 that a lock records. A local folder's is a digest of its files, as a lock of
/// that format takes it.
std::string source_pin(const RecipeSource& source, const fs::path& project_root, int format_version = 2);

}  // namespace gpustack
