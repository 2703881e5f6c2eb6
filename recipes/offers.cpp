#include "recipes/offers.h"

#include "base/lists.h"
#include "platforms/frameworks.h"
#include "recipes/format/architectures.h"
#include "recipes/format/toolchain.h"

namespace gpustack {
namespace {

/// Adds torch where the recipe links to it and does not list it.
std::optional<std::vector<Requirement>> offered_requirements(const Recipe& recipe,
                                                             std::optional<std::vector<Requirement>> listed) {
  if (!listed || !recipe.links_torch) return listed;
  if (find_by(*listed, &Requirement::name, torch_name()) == nullptr)
    listed->push_back({.name = torch_name()});
  return listed;
}

std::string offer_obstacle(const Recipe& recipe, const Target& target, MajorMinor cuda) {
  if (!covers_release(recipe.cuda, cuda)) {
    return fmt::format("the recipe needs CUDA {}, not {}", recipe.cuda.to_string(), cuda.to_string());
  }
  if (!recipe.python.contains(target.platform.python)) {
    return fmt::format("the recipe needs Python {}, not {}", recipe.python.to_string(),
                       target.platform.python.to_string());
  }
  return {};
}

}  // namespace

RecipeOffer recipe_offer(const fs::path& project_root, const Recipe& recipe,
                         const std::vector<Target>& targets) {
  MajorMinor cuda = targets.at(0).cuda;
  for (const Target& target : targets) cuda = std::min(cuda, target.cuda);

  RecipeOffer offer{.package = recipe.package,
                    .digest = recipe.digest,
                    .versions = recipe.versions,
                    .builds_sdist = recipe.releases.empty(),
                    .is_general = recipe.is_general,
                    .is_optional = recipe.is_optional,
                    .requirements = offered_requirements(recipe, recipe.requirements),
                    .facts = {.evidence = Evidence::declared,
                              .is_gpu_build = recipe.needs_toolkit(),
                              .cuda = cuda,
                              .needed_libraries = sonames_of(recipe.libraries, cuda.major),
                              .links_torch = recipe.links_torch},
                    .built_against = recipe.settings.at_locked_version,
                    .obstacle = offer_obstacle(recipe, targets[0], cuda),
                    .cost = recipe.cost(),
                    .evidence = recipe.evidence};
  for (const RecipeRelease& release : recipe.releases) {
    if (!covers_release(release.cuda, cuda)) continue;
    offer.releases.push_back({.version = release.version,
                              .url = release.source.location,
                              .pin = source_pin(release.source, project_root),
                              .date = release.date,
                              .requirements = offered_requirements(recipe, release.requirements)});
  }
  if (offer.obstacle.empty() && !offer.builds_sdist && offer.releases.empty()) {
    offer.obstacle = fmt::format("the recipe has no release for CUDA {}", cuda.to_string());
  }
  if (takes_cuda_from_torch(recipe)) {
    offer.facts.cuda.reset();
    offer.facts.needed_libraries.emplace();
  }
  if (!recipe.needs_toolkit()) return offer;
  const auto code = choose_architectures(recipe.architectures, targets, cuda);
  if (const auto* sass = std::get_if<std::vector<Architecture>>(&code)) {
    offer.facts.general.sass = *sass;
  } else if (offer.obstacle.empty()) {
    offer.obstacle = std::get<Refusal>(code).message;
  }
  return offer;
}

}  // namespace gpustack
