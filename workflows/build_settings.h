#pragma once

#include "project/project.h"
#include "recipes/format/recipe.h"

namespace gpustack {

/// What the project's uv settings say of one package's build.
BuildSettings build_settings_of(const Project& project, const std::string& package);

/// The recipe that builds a package in this project, as choose_recipe() has it.
Recipe recipe_in(const Project& project, const std::string& package,
                 const std::optional<SourceSurvey>& survey);

/// The source that the user gave for a package, from its location as the lock has it.
RecipeSource users_source(const Project& project, const std::string& location);

/// The digest of such a source, if it is a folder or an archive on this machine.
std::optional<std::string> pin_of_local_source(const Project& project, const std::string& location);

}  // namespace gpustack
