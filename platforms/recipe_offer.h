#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platforms/wheel_facts.h"
#include "specs/requirement.h"

namespace gpustack {

/// What a recipe can build for a target: all that the solve and the lock need to know of it.
struct RecipeOffer {
  std::string package;
  /// Changes with whatever in the recipe shapes the wheel.
  std::string digest;
  /// The releases that it covers. With `builds_sdist`, any such sdist on the index; else `releases`.
  Specifiers versions;
  bool builds_sdist = false;
  /// It stands on the general recipe, so its source's files shape it.
  bool is_general = false;
  /// The package is also used without a GPU, so the recipe is only for those who list it.
  bool is_optional = false;

  struct Release {
    Version version;
    /// A git or archive address, or a path below the project, and the commit, tag or SHA-256 that pins it.
    std::string url;
    std::string pin;
    /// Seconds since 1970, or zero.
    std::int64_t date = 0;
    /// When it has its own, instead of the offer's.
    std::optional<std::vector<Requirement>> requirements;
  };
  std::vector<Release> releases;

  /// What the built wheel requires. Nothing means: what the sdist's static metadata says.
  std::optional<std::vector<Requirement>> requirements;
  /// Of the wheel that it will make, with evidence `declared`.
  WheelFacts facts;
  /// Beside torch, the packages whose locked versions it is built against.
  std::vector<std::string> built_against;
  /// Why it cannot serve this target, such as "the recipe needs CUDA 12.8 or later". Empty when it can.
  std::string obstacle;
  /// "about 40 minutes on 20 cores".
  std::string cost;
  /// "built and run", "built" or "planned".
  std::string evidence;
};

}  // namespace gpustack
