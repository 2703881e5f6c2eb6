#pragma once

#include <vector>

#include "base/fs.h"
#include "platforms/recipe_offer.h"
#include "platforms/target.h"
#include "recipes/format/recipe_files.h"

namespace gpustack {

/// What a recipe can build. Targets that are solved jointly get one build, with code for all their GPUs.
RecipeOffer recipe_offer(const fs::path& project_root, const Recipe& recipe,
                         const std::vector<Target>& targets);

}  // namespace gpustack
