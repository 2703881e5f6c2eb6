// Finds a solution while downloading as little as it can. libsolv needs every requirement up front, but a
// requirement is known only once that release's metadata has been fetched. So two steps take turns:
//
// 1. A walk goes breadth first from the user's requirements, picks a candidate for each package, and loads
//    its metadata. That tells which packages are needed, and in what order to decide them.
// 2. libsolv solves with all that is known so far (solver.cpp). Its answer is the proposal that the next
//    walk follows. A candidate with no metadata counts as requiring nothing, so "no solution" is final.
//
// Example: the user wants a and b. The first walk takes a 2, which requires c>=2, and b 1, which requires
// c<2. libsolv sees the conflict and proposes a 1. Its metadata is loaded, and says c>=1. The next walk
// follows the proposal to a 1, b 1 and c 1, and libsolv confirms it. A walk that follows the proposal
// throughout and learns nothing new is the solution.
//
// Large wheels are read last, once all else agrees, since most proposals fall for a cheaper reason.
//
// The search ends because each round does one of three things, and none can go on for ever:
// - It learns something: a page, a file, metadata or a wheel's facts. These are finite, and none is
//   forgotten.
// - It makes one package wait for another (let_go_first). A pair is recorded once, and never reversed.
// - With neither, the walk agrees with the proposal on at least one more package than in the last round.
//   libsolv's choice for a package depends only on those before it in the order, and the walk's next package
//   only on the choices before it.

#include "resolver/search/search.h"

#include <deque>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "resolver/search/fall_backs.h"

namespace gpustack {
namespace {

/// A package that has lost this many versions is decided before those that cost it its best, as uv does.
constexpr std::size_t most_versions_lost = 5;
/// Each time the solver moves on to another version of a package, this many times more are fetched with it.
constexpr std::size_t batch_growth = 4;
constexpr std::size_t largest_batch = 256;

/// libsolv's last answer: a candidate for each package of the last walk.
using Proposal = std::unordered_map<const Package*, std::size_t>;
/// For each package, those that must be decided before it.
using Precedence = std::unordered_map<const Package*, std::vector<const Package*>>;

/// For a build with metadata. Until its wheel is read, the names of the CUDA libraries that it requires tell.
std::optional<int> likely_cuda_major(const Candidate& candidate) {
  if (const auto major = candidate.cuda_major()) return major;
  const auto dependencies = candidate.build->dependencies.find("");
  if (candidate.build->is_inspected || dependencies == candidate.build->dependencies.end())
    return std::nullopt;
  for (const Dependency& dependency : dependencies->second) {
    const auto library = cuda_library_package(dependency.need.requirement.name, Version());
    if (library && library->cuda_major) return library->cuda_major;
  }
  return std::nullopt;
}

/// One pass from the user's requirements. It takes the proposed candidate where that still fits, and else the
/// best one that does. It loads the metadata of each.
class Walk {
 public:
  /// Only a thorough one reads large wheels, and only for as long as it agrees with the proposal.
  Walk(Universe& universe, const Proposal& proposal, Precedence& precedence, bool is_thorough)
      : universe_(universe), proposal_(proposal), precedence_(precedence), is_thorough_(is_thorough) {
    for (const Dependency& root : universe.roots()) follow(nullptr, root);
    while (!wants_new_order_ && !queue_.empty()) decide(*next_package());
  }

  const std::vector<Package*>& order() const { return order_; }
  /// Whether it took nothing but the proposal.
  bool is_as_proposed() const { return is_as_proposed_; }
  /// Whether it found that some package should be decided later, which makes its own order obsolete.
  bool wants_new_order() const { return wants_new_order_; }

  /// The picks whose wheels it has put off.
  const std::vector<Choice>& unread() const { return unread_; }

  std::vector<Pick> take_picks() {
    std::vector<Pick> picks;
    picks.reserve(order_.size());
    for (const Package* package : order_) picks.push_back(std::move(visits_.at(package).pick));
    return picks;
  }

 private:
  struct Visit {
    Pick pick{.extras = {""}};
    bool is_decided = false;

    bool has_choice() const { return pick.choice.package != nullptr; }
  };

  void follow(const Package* from, const Dependency& dependency) {
    Package* package = dependency.condition->package;
    const auto [entry, is_new] = visits_.try_emplace(package);
    Visit& visit = entry->second;
    if (is_new) queue_.push_back(package);
    visit.pick.required_by.emplace_back(from, &dependency);
    universe_.expect(dependency);
    for (const std::string& extra : dependency.need.requirement.extras) {
      if (visit.pick.extras.insert(extra).second && visit.has_choice()) expand(visit.pick.choice, extra);
    }
  }

  void expand(const Choice& choice, const std::string& extra) {
    for (const Dependency& dependency : universe_.dependencies(choice, extra))
      follow(choice.package, dependency);
  }

  Package* next_package() {
    const auto is_free = [&](const Package* package) {
      const auto earlier = precedence_.find(package);
      return earlier == precedence_.end() || std::ranges::all_of(earlier->second, [&](const Package* other) {
               const auto visit = visits_.find(other);
               return visit != visits_.end() && visit->second.is_decided;
             });
    };

    // NVIDIA's libraries follow their users. Decided first, the newest cuBLAS would rule out each torch that
    // pins another.
    auto next = std::ranges::find_if(queue_, [&](const Package* package) {
      return (!package->is_cuda_library || is_named(visits_.at(package))) && is_free(package);
    });
    if (next == queue_.end()) next = std::ranges::find_if(queue_, is_free);
    if (next == queue_.end()) next = queue_.begin();
    Package* package = *next;
    queue_.erase(next);
    return package;
  }

  void decide(Package& package) {
    universe_.bring_into_play(package);
    Visit& visit = visits_.at(&package);
    const auto proposed = proposal_.find(&package);
    if (proposed != proposal_.end() && let_go_first({&package, proposed->second}, visit)) {
      wants_new_order_ = true;
      return;
    }
    const std::optional<std::size_t> index =
        choose(package, visit, proposed != proposal_.end() ? std::optional(proposed->second) : std::nullopt);
    order_.push_back(&package);
    if (index) {
      visit.pick.choice = {&package, *index};
      // A copy, because a package may want more extras of itself.
      for (const std::string& extra : std::set(visit.pick.extras)) expand(visit.pick.choice, extra);
    }
    visit.is_decided = true;
  }

  static bool is_open_to(const Visit& visit, const Package& package, std::size_t index) {
    return !package.candidates[index].is_rejected() && visit.pick.admits(index);
  }

  /// False when what it learns calls for choosing again.
  bool examine(const Choice& choice) {
    if (!universe_.choose_file(choice)) return false;
    universe_.load_metadata(choice);
    return !choice.candidate().is_rejected();
  }

  bool inspect(const Choice& choice) {
    if ((is_thorough_ && is_as_proposed_) || !universe_.is_costly_to_inspect(choice))
      return universe_.inspect(choice);
    unread_.push_back(choice);
    return true;
  }

  std::optional<std::size_t> choose(Package& package, const Visit& visit,
                                    std::optional<std::size_t> proposed) {
    // Only what the solver proposes is worth inspecting: a greedy guess may be an sdist that is never
    // needed.
    if (proposed) {
      const Choice choice{&package, *proposed};
      if (is_open_to(visit, package, choice.index) && examine(choice) && inspect(choice)) return choice.index;
    }
    is_as_proposed_ = false;
    for (std::size_t place = 0; place < package.ranking.size();) {
      const Choice choice{&package, package.ranking[place]};
      const bool is_open = is_open_to(visit, package, choice.index);
      if (is_open && examine(choice)) return choice.index;
      // Start again if the ranking has changed.
      place = is_open && !choice.candidate().is_rejected() ? 0 : place + 1;
    }
    return std::nullopt;
  }

  static bool is_named(const Visit& visit) { return visit.pick.required_by.front().first == nullptr; }

  /// When the proposal costs a package too many versions, or its only CUDA major, the packages in its way are
  /// decided after it from now on. True when that changes the order.
  bool let_go_first(const Choice& proposed, const Visit& fallen) {
    const Package& package = *proposed.package;
    std::vector<const Candidate*> lost;
    for (const std::size_t index : package.ranking) {
      if (index == proposed.index || lost.size() == most_versions_lost) break;
      const Candidate& candidate = package.candidates[index];
      if (candidate.has_metadata() && is_open_to(fallen, package, index)) lost.push_back(&candidate);
    }
    if (lost.empty()) return false;
    std::vector<const Package*> blockers = newer_cuda_users(*lost.front());
    if (lost.size() == most_versions_lost) add_objectors(*lost.front(), fallen, blockers);
    bool is_new = false;
    for (const Package* blocker : blockers) {
      if (is_named(visits_.at(blocker)) && !is_named(fallen)) continue;
      if (contains(precedence_[blocker], &package) || contains(precedence_[&package], blocker)) continue;
      precedence_[blocker].push_back(&package);
      is_new = true;
    }
    return is_new;
  }

  /// The decided packages whose picks do not meet what this candidate requires.
  void add_objectors(const Candidate& candidate, const Visit& visit,
                     std::vector<const Package*>& packages) const {
    for (const auto& [extra, dependencies] : candidate.build->dependencies) {
      if (!visit.pick.extras.contains(extra)) continue;
      for (const Dependency& dependency : dependencies) {
        const auto other = visits_.find(dependency.condition->package);
        if (other == visits_.end() || !other->second.has_choice()) continue;
        if (!dependency.condition->admits(other->second.pick.choice.index)) packages.push_back(other->first);
      }
    }
  }

  /// The decided packages on a newer CUDA major than this candidate. Two majors of cuDNN or NCCL cannot be
  /// installed together, and no older release of the candidate would mend that.
  std::vector<const Package*> newer_cuda_users(const Candidate& candidate) const {
    std::vector<const Package*> users;
    const std::optional<int> major = likely_cuda_major(candidate);
    for (std::size_t place = 0; major && place < order_.size(); ++place) {
      const Visit& visit = visits_.at(order_[place]);
      if (visit.has_choice() && likely_cuda_major(visit.pick.choice.candidate()) > major)
        users.push_back(order_[place]);
    }
    return users;
  }

  Universe& universe_;
  const Proposal& proposal_;
  Precedence& precedence_;
  bool is_thorough_;
  std::vector<Choice> unread_;
  std::unordered_map<const Package*, Visit> visits_;
  std::deque<Package*> queue_;
  std::vector<Package*> order_;
  bool is_as_proposed_ = true;
  bool wants_new_order_ = false;
};

/// The candidate that the solver moved on to, and those it would try next.
std::vector<Choice> next_batch(Universe& universe, const Choice& proposed, std::size_t size) {
  std::vector<Choice> batch;
  Package& package = *proposed.package;
  const std::vector<std::size_t> ranking = package.ranking;
  for (auto next = std::find(ranking.begin(), ranking.end(), proposed.index);
       next != ranking.end() && batch.size() < size; ++next) {
    const Choice choice{&package, *next};
    const bool is_wanted =
        std::all_of(universe.roots().begin(), universe.roots().end(), [&](const Dependency& root) {
          return root.condition->package != &package || root.condition->admits(choice.index);
        });
    if (!is_wanted || choice.candidate().has_metadata()) continue;
    universe.choose_file(choice);
    // An sdist's metadata costs its whole download.
    const bool is_cheap =
        choice == proposed || choice.build().file.is_wheel() || choice.build().sibling_wheel;
    if (is_cheap && !choice.candidate().is_rejected()) batch.push_back(choice);
  }
  return batch;
}

void load_metadata_together(Universe& universe, const std::vector<Choice>& choices) {
  for (const Choice& choice : choices) universe.request_metadata(choice);
  for (const Choice& choice : choices) {
    universe.load_metadata(choice, /*may_fail=*/true);
    if (!choice.candidate().has_metadata() || choice.candidate().is_rejected()) continue;
    universe.dependencies(choice, "");
    for (const std::string& extra : std::set(choice.package->wanted_extras))
      universe.dependencies(choice, extra);
  }
}

/// Kernels for other GPUs do no harm below a package that has its own for this one. This rules them out for
/// what the user reaches by no such package, and is true if the picks had any there.
bool rule_out_other_gpus(const std::vector<Pick>& picks, const std::vector<Choice>& unread,
                         Universe& universe) {
  const auto lacks_code = [](const Pick& pick) { return pick.choice.build().lacks_code.has_value(); };
  if (std::ranges::none_of(picks, lacks_code)) return false;
  const auto has_kernels = [](const Pick& pick) {
    const auto& facts = pick.choice.build().facts;
    return facts && !pick.choice.build().lacks_code && facts->has_gpu_code();
  };
  std::vector<const Pick*> exposed = {nullptr};
  for (std::size_t next = 0; next < exposed.size(); ++next) {
    const Pick* from = exposed[next];
    const auto is_from_it = [&](const auto& edge) {
      return edge.first == (from != nullptr ? from->choice.package : nullptr);
    };
    for (const Pick& pick : picks) {
      if (std::ranges::none_of(pick.required_by, is_from_it)) continue;
      if (lacks_code(pick) && from != nullptr &&
          !has_kernels_elsewhere(*pick.choice.package, pick.choice.build())) {
        universe.insist_on_code(from->choice, *pick.choice.package);
        return true;
      }
      if (!has_kernels(pick) && !contains(unread, pick.choice) && !contains(exposed, &pick))
        exposed.push_back(&pick);
    }
  }
  return false;
}

}  // namespace

std::variant<std::vector<Pick>, Conflict> search(Universe& universe) {
  Proposal proposal;
  Precedence precedence;
  std::unordered_map<const Package*, std::size_t> batch_sizes;
  std::vector<Package*> solved_order;
  std::size_t solved_knowledge = 0;
  bool is_settled = false;
  while (true) {
    universe.request().checkpoint();
    Walk walk(universe, proposal, precedence, /*is_thorough=*/std::exchange(is_settled, false));
    if (has_met_new_placeholder(universe)) return Conflict();
    if (walk.wants_new_order()) {
      proposal.clear();
      continue;
    }
    if (walk.is_as_proposed() && walk.order() == solved_order && universe.knowledge() == solved_knowledge) {
      std::vector<Pick> picks = walk.take_picks();
      if (rule_out_other_gpus(picks, walk.unread(), universe)) continue;
      if (walk.unread().empty()) return picks;
      for (const Choice& choice : walk.unread()) universe.start_reading(choice, /*large_too=*/true);
      is_settled = true;
      continue;
    }
    solved_order = walk.order();
    solved_knowledge = universe.knowledge();
    auto outcome = solve_round(universe.in_play(), universe.roots(), solved_order);
    if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);

    proposal.clear();
    std::vector<Choice> proposed;
    std::vector<Choice> to_load;
    for (std::size_t place = 0; place < solved_order.size(); ++place) {
      const std::optional<std::size_t> index = std::get<0>(outcome)[place];
      if (!index) continue;
      const Choice choice{solved_order[place], *index};
      proposal[choice.package] = choice.index;
      proposed.push_back(choice);
      if (choice.candidate().has_metadata()) continue;
      std::size_t& size = batch_sizes[choice.package];
      size = std::clamp(size * batch_growth, std::size_t{1}, largest_batch);
      append(to_load, next_batch(universe, choice, size));
    }
    load_metadata_together(universe, to_load);
    // The next walk would run these backends and reads one after another.
    for (const Choice& choice : proposed) universe.start_inspecting(choice);
  }
}

}  // namespace gpustack
