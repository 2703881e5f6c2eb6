// Finds changes to the manifest with which the project is solved. Each trial loads the project from the
// edited text, so what is printed is what was tried.
//
// A refusal gives leads. A trial with one either succeeds, or ends in another refusal, whose leads are added
// to it. The search goes deep before it goes wide: taking the cheapest lead of a refusal is free, and taking
// another costs the difference. So ten obstacles in a row take ten trials, not a thousand.
//
// Example: torch==2.8.0 and torchvision==0.23.0 are both CPU builds. The first refusal names torchvision, and
// its cheapest lead is the next release. With that, the refusal names torch, and with both the project is
// solved. Only then is `allow-cpu` tried for torchvision.
//
// It ends because a trial is dropped if it meets the obstacle that it was to remove, and each obstacle is
// followed only a few times.

#include "workflows/lock/cure_search.h"

#include <chrono>

#include "base/text.h"
#include "project/torch_sources.h"
#include "resolver/report/release_leads.h"
#include "system/files.h"
#include "workflows/lock/cure_costs.h"

namespace gpustack {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_cures = 3;
constexpr std::size_t most_trials = 300;
constexpr int most_series_skipped = 5;
constexpr int most_visits_of_an_obstacle = 3;
/// A dearer lead is never free, even where there is no other.
constexpr int dearest_free_lead = 7;
constexpr std::chrono::seconds time_to_show{60};
constexpr std::chrono::seconds time_to_apply{600};
/// Once there is a good cure.
constexpr std::chrono::seconds time_for_others{10};

std::chrono::seconds time_allowed(CuresWanted wanted) {
  constexpr std::uint64_t a_day = 86400;
  const std::optional<std::string> text = environment_variable("GPU_STACK_CURE_SECONDS");
  if (!text) return wanted == CuresWanted::to_apply ? time_to_apply : time_to_show;
  const auto seconds = parse_number(*text);
  if (!seconds)
    throw Error(fmt::format("GPU_STACK_CURE_SECONDS is `{}`, which is no number of seconds", *text));
  return std::chrono::seconds(std::min(*seconds, a_day));
}

/// It is no Error, so that nothing takes it for a fault that it may pass over.
struct OutOfTime : std::exception {};

struct Trial {
  std::vector<Change> changes;
  /// How much dearer its leads are than the cheapest that were on offer.
  int regret = 0;
  /// The signature of the refusal that its last change is to end.
  std::string obstacle;
};

bool leaves_out(const std::vector<Change>& changes) {
  return std::ranges::any_of(changes,
                             [](const Change& change) { return change.lead.kind == Lead::Kind::leave_out; });
}

bool moves_up(const std::vector<Change>& changes, const std::string& package) {
  return std::ranges::any_of(changes, [&](const Change& change) {
    return change.lead.kind == Lead::Kind::newer_release && change.lead.package == package;
  });
}

/// Whether it sets all that the cure does.
bool includes(const std::vector<Change>& changes, const TriedCure& cure) {
  const std::vector<std::string> subjects = transformed(changes, &Change::subject);
  return (cure.is_choice() || !are_choices(changes)) &&
         std::ranges::all_of(cure.changes,
                             [&](const Change& change) { return contains(subjects, change.subject()); });
}

/// An override may lead to a release that fits only because it has nothing for the GPU.
bool loses_gpu(const std::vector<Change>& changes, const Stacks& stacks) {
  for (const Solution& solution : stacks.solutions) {
    for (const Note& note : solution.findings.notes) {
      if (std::ranges::any_of(changes, [&](const Change& change) {
            return !change.lead.overrides.empty() && change.lead.package == note.misses_gpu &&
                   (change.lead.is_of_gpu_package || note.level == Note::Level::warning);
          }))
        return true;
    }
  }
  return false;
}

std::size_t count_old_compilers(const Stacks& stacks) {
  std::size_t count = 0;
  for (const Solution& solution : stacks.solutions)
    count += std::ranges::count_if(solution.notes, &Note::has_old_compiler);
  return count;
}

/// Moves the overrides of torch's family, which is released in step, one series on. False if there are none.
bool advance_torch(std::vector<Change>& changes) {
  bool has_moved = false;
  for (Change& change : changes) {
    Lead& lead = change.lead;
    if (lead.kind != Lead::Kind::next_release || !is_of_torch_family(lead.package)) continue;
    ++lead.number.minor;
    for (Requirement& wish : lead.overrides)
      wish.specifiers = up_to_end_of_series(lead.number.to_string(), lead.number);
    has_moved = true;
  }
  return has_moved;
}

/// An open range says less than the release that it led to.
void name_releases(std::vector<Change>& changes, const Stacks& stacks) {
  for (Change& change : changes) {
    const bool is_newer = change.lead.kind == Lead::Kind::newer_release;
    if (!is_newer && change.lead.kind != Lead::Kind::older_release) continue;
    std::vector<Version> releases;
    for (const Solution& solution : stacks.solutions) {
      for (const LockedPackage& package : solution.packages) {
        if (family_of(package.name) == family_of(change.lead.package))
          releases.push_back(package.version.without_local());
      }
    }
    sort_unique(releases);
    if (releases.empty() || (!is_newer && releases.size() > 1)) continue;
    for (Requirement& wish : change.lead.overrides)
      wish.specifiers = Specifiers::parse((is_newer ? ">=" : "==") + releases.front().to_string());
  }
}

class CureFinder {
 public:
  CureFinder(const Project& project, SolveOptions options, CuresWanted wanted, IndexCatalog& catalog,
             HttpClient& http, Reporter& reporter)
      : project_(project),
        options_(std::move(options)),
        wanted_(wanted),
        catalog_(catalog),
        http_(http),
        reporter_(reporter),
        deadline_(Clock::now() + time_allowed(wanted)) {
    options_.checkpoint = [this] {
      if (Clock::now() >= deadline_) throw OutOfTime();
    };
    // One wheel may take minutes to read.
    http_.set_checkpoint(options_.checkpoint);
  }
  CureFinder(const CureFinder&) = delete;
  CureFinder& operator=(const CureFinder&) = delete;
  ~CureFinder() {
    http_.set_checkpoint([] {});
  }

  CureSearch run(const NoStack& refused) {
    follow({}, refused);
    Trial trial;
    try {
      if (have_a_stack_each(refused.targets)) found_.fit_alone = refused.targets;
      for (std::size_t count = 0; !queue_.empty() && !has_enough(); ++count) {
        trial = take_next();
        if (count == most_trials) throw OutOfTime();
        attempt(trial);
      }
    } catch (const OutOfTime&) {
      found_.was_cut_short = true;
      if (trial.changes.empty() && !queue_.empty()) trial = take_next();
      if (!found_.has_full_cure() && !trial.changes.empty())
        found_.untried.emplace_back(trial.changes, "the time for trials ran out");
    }
    reporter_.status("");
    return std::move(found_);
  }

 private:
  /// A project, and what its solve gave. That refers to the project, so the two never move.
  struct Solved {
    Project project;
    std::variant<Stacks, NoStack> outcome;

    const Stacks* stacks() const { return std::get_if<Stacks>(&outcome); }
  };

  std::unique_ptr<Solved> solve(Project project) {
    options_.checkpoint();
    auto solved = std::make_unique<Solved>(Solved{std::move(project)});
    Reporter silent;
    solved->outcome = solve_stacks(solved->project, options_, catalog_, silent);
    return solved;
  }

  /// Null where it could not be tried.
  std::unique_ptr<Solved> solve_with(const std::vector<Change>& changes) {
    const std::string words = settings_in_words(edit_manifest(project_.manifest_text, changes).settings);
    reporter_.status("No stack fits, so trying " + words);
    reporter_.detail("Trying " + words);
    bool is_valid = false;
    try {
      Project project = project_with(project_, changes);
      is_valid = true;
      return solve(std::move(project));
    } catch (const Error& fault) {
      if (wanted_ == CuresWanted::to_apply && is_valid && !fault.is_a_backends && are_choices(changes))
        throw Error(fmt::format("{} could not be tried: {}", words, fault.what()), fault.hints());
      if (!changes.back().lead.is_guess) found_.untried.emplace_back(changes, in_one_line(fault.what()));
      return nullptr;
    }
  }

  bool have_a_stack_each(const std::vector<Target>& targets) {
    try {
      return targets.size() > 1 && std::ranges::all_of(targets, [&](const Target& target) {
               reporter_.status("No stack fits, so trying one for " + target.name + " alone");
               return solve(with_one_target(project_, target.name, {.offline = project_.http.offline}))
                   ->stacks();
             });
    } catch (const Error&) {
      // The trials that follow will meet the fault too, and tell of it.
      return false;
    }
  }

  bool has_enough() const {
    return found_.fix() != nullptr && (wanted_ == CuresWanted::to_apply || found_.cures.size() >= most_cures);
  }

  Trial take_next() {
    const auto next = std::ranges::min_element(queue_, {}, [](const Trial& trial) {
      return std::pair(trial.regret, -static_cast<int>(trial.changes.size()));
    });
    Trial trial = std::move(*next);
    queue_.erase(next);
    return trial;
  }

  bool is_needless(const std::vector<Change>& changes) const {
    const std::vector<TriedCure>& cures = found_.cures;
    const bool wants_only_a_fix =
        cures.size() >= most_cures || (wanted_ == CuresWanted::to_apply && found_.has_full_cure());
    if (wants_only_a_fix && !may_be_written(changes, cures)) return true;
    if (leaves_out(changes) && (!cures.empty() || found_.is_cured_by_marker())) return true;
    // Beside a full cure, giving up is worth a word only where it spares every other change.
    if (found_.has_full_cure() && std::ranges::any_of(changes, &Change::gives_something_up) &&
        !std::ranges::all_of(changes, &Change::gives_something_up))
      return true;
    return std::ranges::any_of(cures, [&](const TriedCure& cure) { return includes(changes, cure); });
  }

  /// Improves changes that solve. `solved` stays what they give.
  void refine(std::vector<Change>& changes, std::unique_ptr<Solved>& solved) {
    const auto adopt_if_it_solves = [&](const std::vector<Change>& others,
                                        std::size_t most_old_compilers = SIZE_MAX) {
      std::unique_ptr<Solved> again = solve_with(others);
      if (again == nullptr || again->stacks() == nullptr || loses_gpu(others, *again->stacks()) ||
          count_old_compilers(*again->stacks()) > most_old_compilers)
        return;
      changes = others;
      solved = std::move(again);
    };
    // The nearest torch with code for a new GPU often cannot compile for it.
    std::vector<Change> later = changes;
    for (int step = 0; step < most_series_skipped; ++step) {
      const std::size_t count = count_old_compilers(*solved->stacks());
      if (count == 0 || !advance_torch(later)) break;
      adopt_if_it_solves(later, count - 1);
    }
    // A later change may have made an earlier one needless. Without the last, it is known to fail.
    for (std::size_t at = changes.size() - 1; at-- > 0;) {
      std::vector<Change> fewer = changes;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
      adopt_if_it_solves(fewer);
    }
    std::vector<Change> named = changes;
    name_releases(named, *solved->stacks());
    if (edit_manifest(project_.manifest_text, named).text != solved->project.manifest_text)
      adopt_if_it_solves(named);
  }

  void attempt(const Trial& trial) {
    if (is_needless(trial.changes)) return;
    std::unique_ptr<Solved> solved = solve_with(trial.changes);
    if (solved == nullptr) return;
    if (const auto* refused = std::get_if<NoStack>(&solved->outcome)) return follow(trial, *refused);
    if (loses_gpu(trial.changes, *solved->stacks())) return;

    std::vector<Change> changes = trial.changes;
    refine(changes, solved);
    if (is_needless(changes)) return;
    // It was found behind another change, whose refusal the user has not seen and need not.
    if (changes.size() == 1) changes.front().lead.cause.clear();
    if (found_.cures.size() == most_cures) found_.cures.pop_back();
    found_.cures.push_back({changes, describe_costs(changes, project_, solved->project, *solved->stacks())});
    if (wanted_ == CuresWanted::to_show && (found_.fix() != nullptr || found_.cures.back().is_likely()))
      deadline_ = std::min(deadline_, Clock::now() + time_for_others);
  }

  /// Queues a trial for each lead of the refusal that a trial ended in.
  void follow(const Trial& trial, const NoStack& refused) {
    const std::string obstacle = refused.targets.front().name + " " + refused.impasse.signature;
    if (obstacle == trial.obstacle ||
        ++visits_[{obstacle, are_choices(trial.changes)}] > most_visits_of_an_obstacle)
      return;
    if (trial.regret == 0) append(found_.later_hints, refused.impasse.hints);
    std::vector<Change> offered;
    for (Lead lead : refused.impasse.leads) {
      // The refusal itself has said it.
      if (trial.changes.empty()) lead.cause.clear();
      // However old, it is newer than the release that the trial set out from.
      if (lead.kind == Lead::Kind::old_release && moves_up(trial.changes, lead.package))
        lead.kind = Lead::Kind::pinned_release;
      if (lead.is_guess && lead.kind == Lead::Kind::cuda && !trial.changes.empty()) continue;
      if (lead.kind == Lead::Kind::leave_out && options_.upgrades.names(lead.package)) continue;
      if (auto change = weigh_lead(std::move(lead), refused.targets, project_))
        offered.push_back(std::move(*change));
    }
    std::ranges::stable_sort(offered, {}, &Change::cost);
    std::optional<int> cheapest;
    for (const Change& change : offered) {
      if (change.gives_something_up() && !trial.changes.empty() && trial.changes.front().lead.is_guess &&
          !trial.changes.front().gives_something_up())
        continue;
      std::vector<Change> changes = trial.changes;
      // The nearest release was only the first to be tried.
      std::erase_if(changes, [&](const Change& old) {
        return old.subject() == change.subject() && !change.gives_something_up() &&
               (old.lead.kind == Lead::Kind::next_release || change.lead.kind == Lead::Kind::pinned_release);
      });
      if (contains(transformed(changes, &Change::subject), change.subject())) continue;
      const bool takes_a_place =
          changes.size() < trial.changes.size() && change.lead.kind != Lead::Kind::pinned_release;
      changes.push_back(change);
      if (!seen_.insert(edit_manifest(project_.manifest_text, changes).text).second) continue;
      if (!cheapest) cheapest = std::min(change.cost, dearest_free_lead);
      queue_.push_back({changes, trial.regret + change.cost - *cheapest + (takes_a_place ? 2 : 0), obstacle});
    }
  }

  const Project& project_;
  SolveOptions options_;
  CuresWanted wanted_;
  IndexCatalog& catalog_;
  HttpClient& http_;
  Reporter& reporter_;
  Clock::time_point deadline_;
  std::vector<Trial> queue_;
  std::set<std::string> seen_{project_.manifest_text};
  /// Trials that `lock --fix` could write are counted apart, so that others never crowd them out.
  std::map<std::pair<std::string, bool>, int> visits_;
  CureSearch found_;
};

}  // namespace

CureSearch search_cures(const Project& project, const NoStack& refused, SolveOptions options,
                        CuresWanted wanted, IndexCatalog& catalog, HttpClient& http, Reporter& reporter) {
  return CureFinder(project, std::move(options), wanted, catalog, http, reporter).run(refused);
}

}  // namespace gpustack
