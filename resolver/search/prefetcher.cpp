#include "resolver/search/prefetcher.h"

#include <algorithm>
#include <utility>

namespace gpustack {
namespace {

/// For each package. Guessing further would download releases that the solver may never propose.
constexpr std::size_t most_guesses = 2;

}  // namespace

void Prefetcher::advance() {
  std::vector<Wish> waiting;
  while (!wishes_.empty()) {
    for (Wish& wish : std::exchange(wishes_, {})) {
      if (!follow(wish)) waiting.push_back(std::move(wish));
    }
  }
  wishes_ = std::move(waiting);
}

bool Prefetcher::follow(Wish& wish) {
  Package& package = *wish.package;
  PageFailure failure;
  if (!examiner_.open(package, failure)) return failure.error != nullptr;
  if (wish.guess == nullptr) wish.guess = guess_for(package, wish.need);
  if (wish.guess == nullptr) return true;

  const Candidate& candidate = package.candidates[wish.guess->index];
  Build& build = *wish.guess->build;
  if (build.metadata == nullptr) {
    const Answer<Metadata> answer = examiner_.ask_metadata(package, candidate, build);
    if (answer.value == nullptr) return answer.failure != nullptr;
    examiner_.adopt_metadata(package, candidate, *answer.value, build);
  }
  wish.need.requirement.extras.emplace_back();
  for (const std::string& extra : wish.need.requirement.extras) {
    if (!wish.guess->followed_extras.insert(extra).second) continue;
    for (Need& need : examiner_.needs().of_build(package, candidate, build, extra)) {
      wishes_.push_back({&find_package_(need.requirement.name), std::move(need)});
    }
  }
  return true;
}

Prefetcher::Guess* Prefetcher::guess_for(const Package& package, const Need& need) {
  const auto suits = [&](std::size_t index) {
    const Candidate& candidate = package.candidates[index];
    return !candidate.is_rejected() && need.requirement.specifiers.contains(candidate.version) &&
           package.passes(candidate, need.filter);
  };
  Trail& trail = trails_[&package];
  trail.seen.push_back(need.requirement.specifiers);
  for (Guess& guess : trail.guesses) {
    if (suits(guess.index)) return &guess;
  }
  if (trail.guesses.size() == most_guesses) return nullptr;
  for (const std::size_t index : package.ranking) {
    const Candidate& candidate = package.candidates[index];
    const auto admits = [&](const Specifiers& specifiers) { return specifiers.contains(candidate.version); };
    if (!suits(index) || !std::ranges::all_of(trail.seen, admits)) continue;
    auto build = examiner_.choose_file(package, candidate);
    if (build->rejection) continue;
    trail.guesses.push_back({index, std::move(build)});
    return &trail.guesses.back();
  }
  return nullptr;
}

}  // namespace gpustack
