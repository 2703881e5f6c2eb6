// States what the search knows as a problem for libsolv, and reads the answer back. libsolv's version order
// is not PEP 440's, so it never sees a version or a specifier, only ranks and explicit sets of candidates.
//
// - Each candidate that stands for its package (a member) is a solvable. At most one member is installed.
// - Each distinct requirement is a helper solvable (a proxy), which requires one of the members that it
//   admits.
// - Each package has one more solvable, `absent`, which stands for not installing it.
// - Each package gets a job "install one of these", with the best member first and `absent` last. libsolv
//   takes jobs in the order given, so this fixes the order of decisions as well as the preferences.
//
// Example: c has the members 3, 2 and 1, and b 1 requires c<3. Then b 1 requires the proxy for "c<3", which
// requires c 2 or c 1, and conflicts with c 3. The job for c tries c 3, c 2, c 1 and `absent`, and gets c 2.
//
// "At most one" takes libsolv a clause for each pair of members, too many for a package with hundreds. Those
// get a ladder: helpers (rungs) of which rung i means "the chosen member is number i or later", and requires
// rung i-1. Member i requires rung i and conflicts with rung i+1, so choosing it excludes all others.
//
// A round is one finite satisfiability problem, so it always ends. When it has no solution, the rules that
// libsolv blames are traced back to requirements, and become the Conflict that report/ explains.

#include "resolver/search/solver.h"

// A member of its Solvable is otherwise named `requires`.
#define LIBSOLV_SOLVABLE_PREPEND_DEP
#include <solv/pool.h>
#include <solv/repo.h>
#include <solv/solver.h>

#include <array>
#include <charconv>
#include <unordered_map>

#include "base/text.h"
#include "platforms/cuda_libraries.h"

namespace gpustack {
namespace {

/// Up to this many members, libsolv's own rule that two versions of a name exclude each other is quicker than
/// a ladder.
constexpr std::size_t most_without_ladder = 6;

/// libsolv picks by a repository's priority first, which costs far less than its comparison of versions. So
/// the best few members of each package go into repositories of falling priority, and the rest share the
/// last.
constexpr std::size_t repository_count = 8;

class IdQueue {
 public:
  IdQueue() { queue_init(&queue_); }
  IdQueue(const IdQueue&) = delete;
  IdQueue& operator=(const IdQueue&) = delete;
  ~IdQueue() { queue_free(&queue_); }

  Queue* get() { return &queue_; }
  std::vector<Id> ids() const { return {queue_.elements, queue_.elements + queue_.count}; }

 private:
  Queue queue_{};
};

/// The candidates that stand for a package, newest first: every one with a build, and of the rest the best of
/// each class, since the solver cannot tell the members of a class apart.
std::vector<std::size_t> members_of(const Package& package) {
  std::vector<std::size_t> members;
  std::vector<bool> represented(package.class_count);
  const bool differs_beyond_version =
      package.listings.size() > 1 ||
      std::ranges::any_of(package.conditions, [](const auto& entry) { return !entry.second.filter.empty(); });
  for (const std::size_t index : package.ranking) {
    const Candidate& candidate = package.candidates[index];
    if (candidate.is_rejected()) continue;
    if (!candidate.has_metadata() && !differs_beyond_version) {
      if (represented[package.classes[index]]) continue;
      represented[package.classes[index]] = true;
    }
    members.push_back(index);
  }
  return members;
}

/// The files and groups of files that a candidate installs. No two packages may claim the same one.
std::vector<std::string> claims_of(const Package& package, const Candidate& candidate) {
  std::vector<std::string> claims;
  if (package.is_cuda_library) {
    const auto library = cuda_library_package(package.name, candidate.version);
    if (library && !library->file_group.empty()) claims.push_back("group " + library->file_group);
  }
  if (candidate.listing != nullptr && candidate.listing->framework != nullptr &&
      !candidate.listing->framework->file_group.empty()) {
    claims.push_back("group " + candidate.listing->framework->file_group);
  }
  if (candidate.has_metadata() && candidate.build->facts && candidate.build->facts->is_gpu_build) {
    for (const std::string& file : candidate.build->facts->owns) claims.push_back("file " + file);
  }
  return claims;
}

/// The best candidate of each package whose best suits every requirement, and requires only such packages in
/// turn. Nothing else can depend on those choices, so libsolv need not see them.
std::unordered_map<const Package*, std::size_t> find_uncontested(const std::vector<Package*>& in_play) {
  std::unordered_map<const Package*, std::size_t> bests;
  for (const Package* package : in_play) {
    const std::optional<std::size_t> best = package->best();
    if (best &&
        std::ranges::all_of(package->conditions,
                            [&](const auto& entry) { return entry.second.admits(*best); }) &&
        claims_of(*package, package->candidates[*best]).empty())
      bests.emplace(package, *best);
  }
  const auto requires_contested = [&](const auto& best) {
    const Candidate& candidate = best.first->candidates[best.second];
    if (!candidate.has_metadata()) return false;
    for (const auto& entry : candidate.build->dependencies) {
      for (const Dependency& dependency : entry.second) {
        const Package* required = dependency.condition->package;
        if (required->is_in_play && !bests.contains(required)) return true;
      }
    }
    return false;
  };
  while (std::erase_if(bests, requires_contested) > 0) continue;
  return bests;
}

/// A libsolv pool for one round.
class Round {
 public:
  explicit Round(std::vector<Package*> in_play)
      : pool_(pool_create(), pool_free), uncontested_(find_uncontested(in_play)) {
    std::erase_if(in_play, [&](const Package* package) { return uncontested_.contains(package); });
    pool_setdisttype(pool_.get(), DISTTYPE_RPM);
    for (std::size_t place = 0; place < repository_count; ++place) {
      repos_[place] = repo_create(pool_.get(), "candidates");
      repos_[place]->priority = -static_cast<int>(place);
    }
    for (Package* package : in_play) add_members(*package);
    for (Package* package : in_play) add_dependencies(*package);
    for (const auto& claim : claims_) exclude_each_other(claim.second);
  }

  std::variant<std::vector<std::optional<std::size_t>>, Conflict> solve(const std::vector<Dependency>& roots,
                                                                        const std::vector<Package*>& order) {
    // A job on a set that is empty would be dropped silently, so the roots hang on a solvable.
    const Id root = add_helper().solvable;
    for (const Dependency& dependency : roots) require(root, dependency, 0);
    pool_createwhatprovides(pool_.get());
    for (auto& [name, solvables] : sets_) pool_->whatprovides[name] = intern(solvables);

    IdQueue jobs;
    queue_push2(jobs.get(), SOLVER_INSTALL | SOLVER_SOLVABLE, root);
    for (const Package* package : order) {
      if (uncontested_.contains(package)) continue;
      Members& members = members_.at(package);
      std::vector<Id> options = members.solvables;
      options.push_back(members.absent);
      queue_push2(jobs.get(), SOLVER_INSTALL | SOLVER_SOLVABLE_ONE_OF, intern(options));
    }
    const std::unique_ptr<Solver, void (*)(Solver*)> solver(solver_create(pool_.get()), solver_free);
    if (solver_solve(solver.get(), jobs.get()) != 0) return read_conflict(solver.get());

    std::vector<std::optional<std::size_t>> answer;
    for (const Package* package : order) {
      if (const auto best = uncontested_.find(package); best != uncontested_.end()) {
        answer.emplace_back(best->second);
        continue;
      }
      answer.emplace_back();
      for (const Id solvable : members_.at(package).solvables) {
        if (solver_get_decisionlevel(solver.get(), solvable) > 0) answer.back() = choices_.at(solvable).index;
      }
    }
    return answer;
  }

 private:
  /// A solvable that provides a name of its own.
  struct Helper {
    Id solvable = 0;
    Id name = 0;
  };
  struct Extra {
    Helper wanted;
    Helper unwanted;
  };
  struct Members {
    /// Places among the candidates, ascending, and their solvables.
    std::vector<std::size_t> indexes;
    std::vector<Id> solvables;
    /// The solvable that is installed when the package is not. Its job tries this one last.
    Id absent = 0;
    /// rungs[i] holds when the member chosen is i or a later one.
    std::vector<Helper> rungs;
    std::map<std::string, Extra> extras;
  };
  struct Link {
    Id solvable = 0;
    Id name = 0;
    const Dependency* dependency = nullptr;
  };

  Solvable& at(Id solvable) { return pool_->solvables[solvable]; }
  Id number(std::size_t value) { return pool_str2id(pool_.get(), std::to_string(value).c_str(), 1); }
  /// In octal, because libsolv's hash multiplies by 9, under which decimal numbers collide.
  Id fresh_name() {
    std::array<char, 24> name = {'#'};
    std::to_chars(name.data() + 1, name.data() + name.size() - 1, ++name_count_, 8);
    return pool_str2id(pool_.get(), name.data(), 1);
  }
  Id intern(std::vector<Id>& solvables) {
    return pool_ids2whatprovides(pool_.get(), solvables.data(), static_cast<int>(solvables.size()));
  }
  void append(Id solvable, Offset Solvable::*list, Id name) {
    at(solvable).*list = repo_addid_dep(at(solvable).repo, at(solvable).*list, name, 0);
  }

  /// `place` counts from the best of the `count` with this name.
  Id add_solvable(Id name, std::size_t place, std::size_t count) {
    const Id solvable = repo_add_solvable(repos_[std::min(place, repository_count - 1)]);
    const Id version = count > repository_count ? number(count - place) : ID_EMPTY;
    at(solvable).name = name;
    at(solvable).evr = version;
    at(solvable).arch = ARCH_NOARCH;
    return solvable;
  }

  Helper add_helper() {
    const Id name = fresh_name();
    const Id solvable = add_solvable(name, 0, 1);
    append(solvable, &Solvable::dep_provides, name);
    return {solvable, name};
  }

  void add_members(Package& package) {
    std::vector<std::size_t> ranked = members_of(package);
    std::vector<std::pair<std::size_t, std::size_t>> places;
    for (std::size_t place = 0; place < ranked.size(); ++place) places.emplace_back(ranked[place], place);
    std::ranges::sort(places);

    Members& members = members_[&package];
    const Id name = fresh_name();
    members.absent = add_solvable(name, places.size(), places.size() + 1);
    for (std::size_t rung = 0; places.size() > most_without_ladder && rung <= places.size(); ++rung) {
      members.rungs.push_back(add_helper());
      if (rung > 0)
        append(members.rungs[rung].solvable, &Solvable::dep_requires, members.rungs[rung - 1].name);
    }
    for (const auto& [index, place] : places) {
      const Id solvable = add_solvable(name, place, places.size() + 1);
      if (members.rungs.empty()) {
        append(solvable, &Solvable::dep_provides, name);
      } else {
        confine(solvable, members, members.indexes.size(), members.indexes.size());
      }
      for (const std::string& claim : claims_of(package, package.candidates[index]))
        claims_[claim].push_back(solvable);
      members.indexes.push_back(index);
      members.solvables.push_back(solvable);
      choices_[solvable] = {&package, index};
    }
    for (const std::string& extra : package.wanted_extras) {
      const Extra flags{add_helper(), add_helper()};
      append(flags.wanted.solvable, &Solvable::dep_conflicts, flags.unwanted.name);
      members.extras[extra] = flags;
    }
  }

  void confine(Id solvable, const Members& members, std::size_t first, std::size_t last) {
    append(solvable, &Solvable::dep_requires, members.rungs[first].name);
    append(solvable, &Solvable::dep_conflicts, members.rungs[last + 1].name);
  }

  /// Without this libsolv would try a member, meet a conflict, and make many of its decisions again.
  void shut_out_all_but(Id solvable, const Members& members, const std::vector<Id>& admitted) {
    std::vector<Id> others = members.solvables;
    std::erase_if(others, [&](Id member) { return contains(admitted, member); });
    if (!others.empty()) append(solvable, &Solvable::dep_conflicts, name_set(std::move(others)));
  }

  void add_dependencies(const Package& package) {
    const Members& members = members_.at(&package);
    for (const Id solvable : members.solvables) {
      const Candidate& candidate = choices_.at(solvable).candidate();

      if (!candidate.has_metadata()) continue;
      for (const auto& [extra, dependencies] : candidate.build->dependencies) {
        const Id unless = extra.empty() ? 0 : members.extras.at(extra).unwanted.solvable;
        for (const Dependency& dependency : dependencies) require(solvable, dependency, unless);
      }
    }
  }

  void exclude_each_other(const std::vector<Id>& claimants) {
    for (const Id solvable : claimants) {
      std::vector<Id> rivals = claimants;
      std::erase_if(rivals, [&](Id rival) { return at(rival).name == at(solvable).name; });
      // With no rival, all the claimants are members of one package, and exclude each other already.
      if (rivals.empty()) return;
      const Id name = name_set(std::move(rivals));
      append(solvable, &Solvable::dep_conflicts, name);
    }
  }

  /// `unless`, when not zero, is a solvable that lifts the requirement.
  void require(Id solvable, const Dependency& dependency, Id unless) {
    const auto members = members_.find(dependency.condition->package);
    if (members == members_.end()) return;
    const auto link = [&](const Helper& needed) {
      const Id name = unless == 0 ? needed.name : name_set({needed.solvable, unless});
      append(solvable, &Solvable::dep_requires, name);
      links_.push_back({solvable, name, &dependency});
    };
    link(proxy_for(*dependency.condition, members->second));
    for (const std::string& extra : dependency.need.requirement.extras)
      link(members->second.extras.at(extra).wanted);
  }

  /// The helper that stands for "this requirement is met". It also excludes the members that the requirement
  /// does not admit.
  Helper proxy_for(const Condition& condition, const Members& members) {
    const auto [entry, is_new] = proxies_.try_emplace(&condition);
    if (!is_new) return entry->second;
    const Helper proxy = entry->second = add_helper();
    std::vector<Id> admitted;
    std::size_t first = 0;
    std::size_t last = 0;
    const auto start = std::lower_bound(members.indexes.begin(), members.indexes.end(), condition.begin);
    for (auto member = static_cast<std::size_t>(start - members.indexes.begin());
         member < members.indexes.size() && members.indexes[member] < condition.end; ++member) {
      if (!condition.admits(members.indexes[member])) continue;
      if (admitted.empty()) first = member;
      last = member;
      admitted.push_back(members.solvables[member]);
    }
    if (!members.rungs.empty() && !admitted.empty()) confine(proxy.solvable, members, first, last);
    if (members.rungs.empty()) shut_out_all_but(proxy.solvable, members, admitted);
    const Id name = name_set(std::move(admitted));
    append(proxy.solvable, &Solvable::dep_requires, name);
    return proxy;
  }

  Id name_set(std::vector<Id> solvables) {
    sets_.emplace_back(fresh_name(), std::move(solvables));
    return sets_.back().first;
  }

  Conflict read_conflict(Solver* solver) {
    IdQueue rules;
    solver_findallproblemrules(solver, 1, rules.get());
    std::set<std::pair<Id, Id>> required;
    Conflict conflict;
    for (const Id rule : rules.ids()) {
      Id source = 0;
      Id other = 0;
      Id name = 0;
      const SolverRuleinfo type = solver_ruleinfo(solver, rule, &source, &other, &name);
      required.emplace(source, name);
      if (type == SOLVER_RULE_PKG_CONFLICTS && choices_.contains(source) && choices_.contains(other)) {
        conflict.overlaps.emplace_back(choices_.at(source), choices_.at(other));
      }
    }
    const Dependency* last = nullptr;
    for (const Link& link : links_) {
      if (!required.contains({link.solvable, link.name}) || link.dependency == last) continue;
      last = link.dependency;
      const auto from = choices_.find(link.solvable);
      conflict.edges.push_back(
          {from == choices_.end() ? std::nullopt : std::optional(from->second), *link.dependency});
    }
    return conflict;
  }

  std::unique_ptr<Pool, void (*)(Pool*)> pool_;
  std::unordered_map<const Package*, std::size_t> uncontested_;
  std::array<Repo*, repository_count> repos_{};
  std::size_t name_count_ = 0;
  std::unordered_map<const Package*, Members> members_;
  std::unordered_map<Id, Choice> choices_;
  std::unordered_map<const Condition*, Helper> proxies_;
  std::map<std::string, std::vector<Id>> claims_;
  /// Names, and the solvables that provide them.
  std::vector<std::pair<Id, std::vector<Id>>> sets_;
  std::vector<Link> links_;
};

}  // namespace

std::variant<std::vector<std::optional<std::size_t>>, Conflict> solve_round(
    const std::vector<Package*>& in_play, const std::vector<Dependency>& roots,
    const std::vector<Package*>& order) {
  return Round(in_play).solve(roots, order);
}

}  // namespace gpustack
