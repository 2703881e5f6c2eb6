#pragma once

#include <optional>
#include <string>

#include "base/fs.h"
#include "platforms/source_survey.h"
#include "recipes/format/recipe.h"

namespace gpustack {

/// The recipe that builds a package: the project's own or a built-in one, the general one, or one of those on
/// top of the general one. With a survey there always is one, and without, an Error says that there is none.
Recipe choose_recipe(const fs::path& project_root, const std::string& package,
                     const std::optional<SourceSurvey>& survey, const BuildSettings& settings);

}  // namespace gpustack
