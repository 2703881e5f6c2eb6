#pragma once

#include <string>
#include <vector>

#include "base/fs.h"
#include "platforms/recipe_offer.h"
#include "platforms/target.h"
#include "recipes/format/recipe.h"

namespace gpustack {

/// The packages that have a recipe, the project's own or a built-in one, sorted. Parses no built-in recipe.
std::vector<std::string> recipe_packages(const fs::path& project_root);

/// What a recipe can build. Targets that are solved jointly get one build, with
/// code for all their GPUs.
RecipeOffer recipe_offer(const fs::path& project_root, const Recipe& recipe,
                         const std::vector<Target>& targets);

/// Changes when the project's own recipes do, or the local sources that they name. Empty when it has none.
std::string recipes_digest(const fs::path& project_root, int format_version);

}  // namespace gpustack
