// Turns the search's picks into the packages of a lock: where each comes from, what it requires, what
// gpustack added to that, and its GPU facts.

#include "resolver/report/assembly.h"

#include <unordered_map>

#include "base/text.h"
#include "base/url.h"
#include "platforms/advice.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "platforms/gpu_signs.h"
#include "resolver/candidates/torch_ties.h"

namespace gpustack {
namespace {

using PickTable = std::unordered_map<const Package*, const Pick*>;

std::vector<const Dependency*> dependencies_in_force(const Pick& pick) {
  std::vector<const Dependency*> all;
  for (const std::string& extra : pick.extras) {
    for (const Dependency& dependency : pick.choice.build().dependencies.at(extra))
      all.push_back(&dependency);
  }
  return all;
}

/// Packages, each with one of its extras or the empty name.
using Reached = std::set<std::pair<const Package*, std::string>>;

/// Adds all that uv would install with a package if gpustack told it nothing.
void reach_declared(const Package* package, const std::string& extra, const PickTable& picks,
                    Reached& reached) {
  if (!reached.emplace(package, extra).second) return;
  for (const Dependency& dependency : picks.at(package)->choice.build().dependencies.at(extra)) {
    if (dependency.need.source == Need::Source::added) continue;
    reach_declared(dependency.condition->package, "", picks, reached);
    for (const std::string& wanted : dependency.need.requirement.extras)
      reach_declared(dependency.condition->package, wanted, picks, reached);
  }
}

void record_dependencies(const Pick& pick, const PickTable& picks, LockedPackage& locked) {
  Reached reached;
  for (const Dependency* dependency : dependencies_in_force(pick)) {
    const Package* required = dependency->condition->package;
    Requirement requirement = dependency->need.requirement;
    if (dependency->need.source == Need::Source::added) {
      for (const std::string& extra : pick.extras) reach_declared(pick.choice.package, extra, picks, reached);
      bool is_new = reached.emplace(required, "").second;
      for (const std::string& extra : requirement.extras) is_new |= reached.emplace(required, extra).second;
      // A build finds its torch among its own dependencies.
      if (!is_new && !(pick.choice.build().recipe && required->name == torch_name() &&
                       !requires_torch(*pick.choice.build().metadata)))
        continue;
      locked.added.push_back(requirement.to_string());
    } else if (dependency->need.source == Need::Source::widened) {
      const Version& version = picks.at(required)->choice.candidate().version;
      requirement.specifiers = Specifiers::parse("==" + version.to_string());
      if (!cuda_library_package(required->name, version)->corrected_release)
        locked.added.push_back(requirement.to_string());
    }
    locked.dependencies.push_back(requirement.to_string());
  }
  sort_unique(locked.dependencies);
  sort_unique(locked.added);
}

void record_source(const Choice& choice, LockedPackage& locked) {
  const Package& package = *choice.package;
  const Candidate& candidate = choice.candidate();
  const PublishedFile& file = choice.build().file;
  locked.source = file.is_wheel() ? LockedPackage::Source::wheel : LockedPackage::Source::sdist;
  locked.url = file.url;
  locked.sha256 = file.sha256;
  locked.size = file.size;
  if (candidate.listing != nullptr) {
    locked.index = candidate.listing->index.url;
    locked.vendor = candidate.listing->vendor;
    locked.lacks_label_inside = candidate.lacks_label_inside();
  }
  if (candidate.form == Candidate::Form::direct) {
    locked.source = LockedPackage::Source::direct;
    locked.url = package.direct->location;
  }
  if (const BasePackage* kept = package.of_base()) {
    locked.source = LockedPackage::Source::base;
    locked.sha256 = kept->files;
  }
  if (const auto& recipe = choice.build().recipe) {
    locked.source = LockedPackage::Source::recipe;
    locked.recipe_digest = recipe->digest;
    locked.recipe_pin = package.direct != nullptr ? package.direct->pin : file.sha256;
    locked.survey = choice.build().survey;
    locked.built_against = recipe->built_against;
    if (candidate.form == Candidate::Form::recipe && candidate.listing == nullptr) {
      locked.url = recipe->releases[candidate.release].url;
      locked.recipe_pin = recipe->releases[candidate.release].pin;
    }
  }
  locked.file_name = candidate.listing != nullptr ? file.name : url_file_name(locked.url);
}

void record_gpu(const Choice& choice, MajorMinor stack_cuda, const Target& target, LockedPackage& locked) {
  const Package& package = *choice.package;
  const Build& build = choice.build();
  if (build.facts && build.facts->is_gpu_build) {
    locked.gpu = build.facts;
    locked.system_libraries = system_libraries(*build.facts, target);
    if (const LibraryCode* loaded = chosen_alternative(*build.facts, stack_cuda)) {
      locked.gpu->cuda = loaded->cuda;
      locked.gpu->general = loaded->code;
    }
  } else if (package.is_known_gpu_package && !build.facts && !package.allows_cpu &&
             package.direct == nullptr && !build.file.name.ends_with("-any.whl")) {
    // `assume-fit` left it unread.
    locked.gpu = WheelFacts{.is_gpu_build = true};
  }
  locked.is_for_other_gpus = build.lacks_code || package.is_spare;
  const bool is_chosen_for_gpu =
      locked.gpu || !locked.added.empty() || build.is_pure_stand_in || package.has_cuda_labels ||
      package.has_facts || !advice_on(package.name).needs_extra.empty() ||
      (package.was_pinned() && build.facts) || is_torch_extension(choice.candidate(), build);
  locked.is_pinned = build.recipe || package.of_base() != nullptr ||
                     (package.direct == nullptr &&
                      (package.is_known_gpu_package || package.is_cuda_library || is_chosen_for_gpu));
}

}  // namespace

Solution assemble_solution(const std::vector<Pick>& picks, const Universe& universe) {
  PickTable table;
  std::vector<const Pick*> sorted;
  MajorMinor stack_cuda = universe.target().cuda;
  for (const Pick& pick : picks) {
    const Package* package = pick.choice.package;
    table[package] = &pick;
    if (package->direct == nullptr || !package->direct->is_member) sorted.push_back(&pick);
    if (package->name == torch_name()) stack_cuda = pick.choice.candidate().cuda().value_or(stack_cuda);
  }
  std::ranges::sort(sorted, [](const Pick* left, const Pick* right) {
    return left->choice.project() < right->choice.project();
  });

  Solution solution;
  solution.packages.reserve(sorted.size());
  solution.metadata.reserve(sorted.size());
  for (const Pick* pick : sorted) {
    LockedPackage locked{.name = pick->choice.project(), .version = pick->choice.candidate().version};
    record_source(pick->choice, locked);
    record_dependencies(*pick, table, locked);
    record_gpu(pick->choice, stack_cuda, universe.target(), locked);
    for (const auto& edge : pick->required_by) {
      const std::string& required = edge.second->need.requirement.name;
      if (required != locked.name) locked.stands_in_for.push_back(required);
    }
    sort_unique(locked.stands_in_for);
    solution.packages.push_back(std::move(locked));
    solution.metadata.push_back(*pick->choice.build().metadata);
  }
  return solution;
}

}  // namespace gpustack
