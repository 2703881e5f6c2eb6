#include "resolver/search/prefetcher.h"

#include <algorithm>
#include <span>
#include <utility>

namespace gpustack {
namespace {

/// For each package. Past the first few, only wheels are guessed at, as an sdist's metadata costs its
/// download.
constexpr std::size_t most_guesses = 16;
constexpr std::size_t most_guesses_at_sdists = 2;
constexpr std::size_t most_runners_up = 3;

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

void Prefetcher::expect_runners_up(Package& package) {
  std::deque<Guess>& runners_up = trails_[&package].runners_up;
  std::size_t count = 0;
  for (const std::size_t index : package.ranking) {
    const Candidate& candidate = package.candidates[index];
    if (candidate.is_rejected() || (candidate.build && candidate.build->is_inspected)) continue;
    if (count++ == most_runners_up) return;
    if (std::ranges::find(runners_up, index, &Guess::index) != runners_up.end()) continue;
    auto build = examiner_.choose_file(package, candidate);
    if (!build->rejection)
      wishes_.push_back({&package, {}, &runners_up.emplace_back(Guess{index, std::move(build), {}, true})});
  }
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
    if (wish.guess->is_worth_a_read) {
      for (const WheelRead& read :
           examiner_.first_reads(package, candidate, build, /*is_beside_gpu=*/false)) {
        if (!read.is_large()) examiner_.catalog().start_reading(read);
      }
    }
  }
  if (wish.is_alone) return true;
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
  // Bounds that exclude each other come from different attempts, and then the last is the one that counts.
  for (const std::size_t count : {trail.seen.size(), std::size_t{1}}) {
    for (const std::size_t index : package.ranking) {
      if (trail.guesses.size() == most_guesses) return nullptr;
      const Candidate& candidate = package.candidates[index];
      const auto admits = [&](const Specifiers& specifiers) {
        return specifiers.contains(candidate.version);
      };
      if (!suits(index) || !std::ranges::all_of(std::span(trail.seen).last(count), admits)) continue;
      auto build = examiner_.choose_file(package, candidate);
      if (build->rejection) continue;
      if (trail.guesses.size() >= most_guesses_at_sdists && !build->file.is_wheel()) return nullptr;
      // A later guess is too often wrong to be worth reading its wheel, unless a pin left nothing to guess.
      const bool is_worth_a_read = trail.guesses.empty() || need.requirement.specifiers.pinned();
      return &trail.guesses.emplace_back(Guess{index, std::move(build), {}, is_worth_a_read});
    }
  }
  return nullptr;
}

}  // namespace gpustack
