#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platforms/source_survey.h"
#include "platforms/target.h"
#include "recipes/build/wheel_cache.h"
#include "recipes/format/recipe.h"
#include "system/process/uv.h"

namespace gpustack {

/// A locked package to install into a build's environment.
struct PinnedPackage {
  std::string name;
  /// A line of a requirements file, with its hash where it has one.
  std::string requirement;
  /// Its index's URL, with credentials. Empty when the requirement names a file.
  std::string index;
};

/// Where uv finds build tools.
struct ToolIndexes {
  UvScope uv;
  /// Beside those of its settings.
  std::vector<fs::path> find_links;
  /// Only `find_links` count.
  bool no_index = false;
  bool offline = false;
};

/// The targets' base, as it was found on this machine.
struct BaseForBuild {
  fs::path python;
  /// The name and text of the file in site-packages by which an environment sees it.
  std::string layer_name;
  std::string layer;
};

/// One locked recipe, with all that its build must know of the project.
struct BuildRequest {
  BuildIdentity identity;
  Recipe recipe;
  RecipeSource source;
  std::optional<SourceSurvey> survey;
  fs::path project_root;
  /// They share a CPU and a Python. The wheel must run on all.
  std::vector<Target> targets;
  std::vector<Architecture> code;

  /// The version of every package that the target locks.
  std::map<std::string, Version> locked;
  /// CUDA libraries that the lock provides, or knows that the system must.
  std::vector<std::string> accounted_libraries;
  /// The locked packages that the build sees, such as torch, and all that they need.
  std::vector<PinnedPackage> built_against;
  /// Where it sees the base too, the packages that are taken from there and must not be installed.
  std::vector<std::string> kept;
  std::optional<BaseForBuild> base;

  ToolIndexes indexes;
  /// This recipe's folder in a bundle, which has its source.
  std::optional<fs::path> bundle;
  std::optional<std::string> python;
  std::optional<int> jobs;

  /// Those that it compiles against: the recipe's, and those that torch's headers include.
  std::vector<std::string> libraries() const;
  /// `toolkit` is "system" or "wheels".
  BuildSituation situation(std::string toolkit) const;
  /// The placeholders that do not depend on the machine.
  Placeholders placeholders() const;
};

}  // namespace gpustack
