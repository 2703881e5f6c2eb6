#include "workflows/lock/tried_cures.h"

#include <algorithm>

namespace gpustack {
namespace {

std::size_t count_overrides(const std::vector<Change>& changes) {
  return std::ranges::count_if(changes, [](const Change& change) { return !change.lead.overrides.empty(); });
}

}  // namespace

bool are_choices(const std::vector<Change>& changes) {
  return std::ranges::all_of(changes, &Change::is_choice);
}

bool may_be_written(const std::vector<Change>& changes, std::span<const TriedCure> better) {
  return are_choices(changes) && std::ranges::none_of(better, [&](const TriedCure& cure) {
           return cure.is_likely() && count_overrides(cure.changes) < count_overrides(changes);
         });
}

bool TriedCure::is_choice() const { return are_choices(changes); }

bool TriedCure::is_likely() const {
  return !is_choice() && std::ranges::all_of(changes, [](const Change& change) {
    return change.is_choice || change.is_likely;
  });
}

bool TriedCure::gives_something_up() const {
  return std::ranges::any_of(changes, &Change::gives_something_up);
}

bool CureSearch::has_full_cure() const {
  return is_cured_by_marker() || !std::ranges::all_of(cures, &TriedCure::gives_something_up);
}

const TriedCure* CureSearch::fix() const {
  for (const TriedCure& cure : cures) {
    if (may_be_written(cure.changes, {cures.data(), &cure})) return &cure;
  }
  return nullptr;
}

}  // namespace gpustack
