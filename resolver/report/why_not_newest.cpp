// Compares a chosen release with the newest one that plain uv could have taken (its rival), and finds what
// keeps the rival out. `lock` says so in a note, and `why` on request.

#include "resolver/report/why_not_newest.h"

#include "base/quoting.h"
#include "base/text.h"
#include "resolver/candidates/ranking.h"

namespace gpustack {
namespace {

/// Each rival that something else rules out costs a solve.
constexpr int most_rivals = 12;

/// The best build of the newest release between the pick and `above`, among those that plain uv could have
/// taken.
std::optional<Choice> newest_rival(const Pick& pick, const std::optional<Choice>& above, Universe& universe) {
  Package& package = *pick.choice.package;
  if (universe.request().wants_lowest(package.name)) return std::nullopt;
  const Version picked = pick.choice.candidate().version.without_local();
  std::optional<Choice> rival;
  for (std::size_t index = 0; index < package.candidates.size(); ++index) {
    const Choice choice{&package, index};
    const Candidate& candidate = choice.candidate();
    const Version release = candidate.version.without_local();
    if (release <= picked || (rival && release < rival->candidate().version.without_local())) break;
    if (above && release >= above->candidate().version.without_local()) continue;
    const bool is_admitted = std::ranges::all_of(pick.required_by, [&](const auto& edge) {
      return edge.first != nullptr || edge.second->condition->admits(index);
    });
    if (!is_admitted || release.is_prerelease() || candidate.is_nightly()) continue;
    if (setback_by_settings(package, candidate, universe.request()) >
        setback_by_settings(package, pick.choice.candidate(), universe.request()))
      continue;
    universe.choose_file(choice);
    const auto& rejection = choice.build().rejection;
    if (rejection && (!rejection->is_gpu_rule() || rejection->kind == Rejection::Kind::not_nightly)) continue;
    if (!rival || (rival->candidate().is_rejected() && !rejection)) rival = choice;
  }
  return rival;
}

bool ranks_below(const Choice& choice, const Choice& other) {
  const std::vector<std::size_t>& ranking = choice.package->ranking;
  return std::find(ranking.begin(), ranking.end(), choice.index) >
         std::find(ranking.begin(), ranking.end(), other.index);
}

/// What rules out the rival in this solution, leaving aside packages that would move along with it.
std::vector<std::string> find_objections(const Pick& pick, const Choice& rival) {
  std::vector<std::string> objections;
  for (const auto& [from, dependency] : pick.required_by) {
    if (from == nullptr || dependency->condition->admits_version[rival.index]) continue;
    if (from->per_cuda_minor && rival.package->per_cuda_minor) continue;
    append_once(objections,
                fmt::format("{} requires {}", from->name, dependency->need.requirement.to_string()));
  }
  return objections;
}

std::string at_least(const Choice& choice) {
  return fmt::format("{}>={}", choice.project(), choice.candidate().version.without_local().to_string());
}

void explain_passing_over(const Universe& universe, WhyNotNewest& why) {
  const Candidate& newer = why.newer.candidate();
  why.cause = WhyNotNewest::Cause::passed_over;
  why.by_gpu_rules = true;
  const std::string pin = "to try it, require " + double_quoted(at_least(why.newer));
  if (newer.form == Candidate::Form::recipe) {
    why.reasons = {
        fmt::format("{} has no wheel that fits, and would have to be built", newer.version.to_string())};
    why.cure = pin;
  } else if (const auto cuda = newer.cuda()) {
    why.reasons = {fmt::format("{} is built for CUDA {}, and the target is CUDA {}", describe(why.newer),
                               cuda->to_string(), universe.target().cuda.to_string())};
    why.cure = why.newer.package->per_cuda_minor && !universe.target().base
                   ? fmt::format("to try it, set cuda = \"{}\"", cuda->to_string())
                   : pin;
  } else {
    why.reasons = {fmt::format("{} suits the target's CUDA less well", describe(why.newer))};
    why.cure = pin;
  }
}

/// Asks the solver for the rival outright. What the search learnt already suffices to say why not.
void explain_conflict(Universe& universe, WhyNotNewest& why) {
  const Requirement pin{
      .name = why.newer.project(),
      .specifiers = Specifiers::parse("==" + why.newer.candidate().version.without_local().to_string())};
  std::vector<Dependency> roots = {universe.depend({pin})};
  const Condition* forced = roots.front().condition;
  for (const Dependency& root : universe.roots()) {
    if (root.condition->package != forced->package || !root.need.requirement.extras.empty())
      roots.push_back(root);
  }
  auto outcome = solve_round(universe.in_play(), roots, {});
  const Conflict* conflict = std::get_if<Conflict>(&outcome);
  if (conflict == nullptr) return;
  why.cause = WhyNotNewest::Cause::conflict;
  why.explanation = explain(*conflict, universe);
  why.by_gpu_rules = why.explanation->involves_gpu_rules;
  why.cure = fmt::format("`{}` looks for a way to take it",
                         shell_words({"gpustack", "lock", "--fix", "-P", at_least(why.newer)}));
  // The first line would say that the user requires the rival.
  why.reasons.assign(why.explanation->lines.begin() + 1, why.explanation->lines.end());
  for (std::string& reason : why.reasons) {
    if (reason.starts_with(fmt::format("no release of {} meets", forced->package->name)))
      reason = "that rules out " + describe(why.newer);
  }
  std::vector<Need> named;
  for (const Conflict::Edge& edge : conflict->edges) {
    if (!edge.from && edge.dependency.condition->package != forced->package)
      named.push_back(edge.dependency.need);
  }
  if (!named.empty()) why.reasons.insert(why.reasons.begin(), describe_own_needs(named, universe.request()));
}

void explain_conflict_of_unread(Universe& universe, WhyNotNewest& why) {
  universe.load_metadata(why.newer, /*may_fail=*/true);
  if (!why.newer.candidate().has_metadata() || why.newer.candidate().is_rejected()) return;
  universe.dependencies(why.newer, "");
  explain_conflict(universe, why);
}

WhyNotNewest compare_with(const Pick& pick, const Choice& rival, Universe& universe) {
  WhyNotNewest why{.newer = rival, .reasons = find_objections(pick, rival)};
  for (const auto& [from, dependency] : pick.required_by) {
    const auto lack =
        why.reasons.empty() ? describe_missing_symbols(rival, dependency->need.filter) : std::nullopt;
    if (!lack) continue;
    why.by_gpu_rules = true;
    why.reasons = {fmt::format("{}, which {} imports", *lack, from->name)};
  }
  if (!why.reasons.empty()) {
    why.cause = WhyNotNewest::Cause::conflict;
  } else if (rival.candidate().is_rejected()) {
    why.cause = WhyNotNewest::Cause::rejected;
    why.by_gpu_rules = true;
    why.reasons = {fmt::format("{} {}", describe(rival), rival.build().rejection->reason)};
  } else if (ranks_below(rival, pick.choice) &&
             !is_preferred(*pick.choice.package, pick.choice.candidate())) {
    // No setting moves a base's torch, so a release that needs another is out of reach whatever its rank.
    if (universe.target().base) explain_conflict_of_unread(universe, why);
    if (!why.explanation) explain_passing_over(universe, why);
  } else {
    explain_conflict(universe, why);
  }
  return why;
}

}  // namespace

std::optional<WhyNotNewest> why_not_newest(const Pick& pick, Universe& universe) {
  const std::optional<Choice> rival = newest_rival(pick, std::nullopt, universe);
  if (!rival) return std::nullopt;
  return compare_with(pick, *rival, universe);
}

std::optional<WhyNotNewest> why_not_newest_by_gpu_rules(const Pick& pick, Universe& universe) {
  const auto has_gpu_rules = [](const Package* package) {
    return package->is_known_gpu_package || package->has_facts || package->of_base() != nullptr;
  };
  if (std::none_of(universe.in_play().begin(), universe.in_play().end(), has_gpu_rules)) return std::nullopt;
  std::optional<Choice> rival;
  for (int tried = 0; tried < most_rivals && (rival = newest_rival(pick, rival, universe)); ++tried) {
    WhyNotNewest why = compare_with(pick, *rival, universe);
    if (why.by_gpu_rules) return why;
    // Nothing rules this release out: it lost to another package's wish, and so did the older ones.
    if (why.cause == WhyNotNewest::Cause::preference) break;
  }
  return std::nullopt;
}

}  // namespace gpustack
