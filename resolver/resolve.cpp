#include "resolver/resolve.h"

#include <algorithm>

#include "platforms/advice.h"
#include "resolver/report/assembly.h"
#include "resolver/report/findings.h"
#include "resolver/report/hints.h"
#include "resolver/report/solution_notes.h"
#include "resolver/report/stack.h"
#include "resolver/report/why_not_newest.h"

namespace gpustack {
namespace {

constexpr std::string_view how_to_drop_vendor =
    "to do without PyTorch's index, set pytorch = false under [indexes] in gpu-stack.toml";

bool has_vendor_builds(const Package& package) {
  const Framework* framework = find_framework(package.name);
  return framework != nullptr && !framework->vendor.empty() && package.direct == nullptr;
}

using Found = std::variant<std::vector<Pick>, Conflict>;

struct Attempt {
  std::variant<Solution, Refusal> outcome;
  /// A vendor's index might have given a better answer than a refusal, a recipe or a CPU build.
  bool wants_vendor = false;
};

/// A backend's failure does not say that the package was taken for another, or that a recipe could spare it.
Found search_explaining_backends(Universe& universe) {
  try {
    return search(universe);
  } catch (const Error& fault) {
    if (!fault.is_a_backends) throw;
    std::vector<std::string> hints = fault.hints();
    for (const Package* package : universe.in_play()) {
      if (const std::string& really = advice_on(package->name).really;
          !really.empty() && package->direct == nullptr)
        hints.insert(hints.begin(), fmt::format("{} is {}", package->name, really));
      if (package->recipe && package->recipe->builds_sdist && !package->recipe->requirements &&
          std::ranges::any_of(package->candidates,
                              [](const Candidate& one) { return one.build && one.build->is_unprepared; }))
        hints.push_back(
            fmt::format("with `requires` in its recipe, the backend of {} is not asked", package->name));
    }
    Error explained(fault.what(), hints);
    explained.is_a_backends = true;
    throw Error(explained);
  }
}

/// Searches, and again for as long as a second look asks for more. `finish` gets the last universe and
/// outcome.
template <class Finish>
std::invoke_result_t<Finish, Universe&, const Found&> search_in_full(Universe& universe, Finish finish) {
  const Found found = search_explaining_backends(universe);
  const auto* picks = std::get_if<std::vector<Pick>>(&found);
  const std::optional<Request> fuller =
      picks != nullptr ? take_second_look(*picks, universe.target(), universe.request()) : std::nullopt;
  if (!fuller) return finish(universe, found);
  Universe again(*fuller, universe.catalog());
  try {
    return search_in_full(again, finish);
  } catch (const Error&) {
    universe.take_page_failure_of(again);
    throw;
  }
}

Attempt conclude(Universe& universe, const Found& found) {
  if (const Conflict* conflict = std::get_if<Conflict>(&found)) {
    const Explanation explanation = explain(*conflict, universe);
    const bool wants_vendor = std::ranges::any_of(conflict->edges, [](const Conflict::Edge& edge) {
      return has_vendor_builds(*edge.dependency.condition->package);
    });
    return {
        Refusal{fmt::format("no stack fits {}{}", describe_targets(universe), indented(explanation.lines)),
                find_hints(explanation, universe)},
        wants_vendor};
  }
  const auto& picks = std::get<std::vector<Pick>>(found);
  Solution solution = assemble_solution(picks, universe);
  auto notes = solution_notes(picks, universe);
  if (Refusal* refusal = std::get_if<Refusal>(&notes))
    return {.outcome = std::move(*refusal), .wants_vendor = true};
  solution.notes = std::get<0>(std::move(notes));
  auto findings = gather_findings(picks, universe);
  if (Refusal* refusal = std::get_if<Refusal>(&findings)) return {.outcome = std::move(*refusal)};
  solution.findings = std::get<Findings>(std::move(findings));
  return {std::move(solution), std::ranges::any_of(picks, [](const Pick& pick) {
            return has_vendor_builds(*pick.choice.package) &&
                   pick.choice.candidate().form == Candidate::Form::recipe;
          })};
}

/// Runs `work` on a universe, and again without the built-in indexes if one of those is out of reach.
template <class Work>
auto with_fallback(const Request& request, Catalog& catalog, std::span<const Request> upcoming, Work work) {
  Universe universe(request, catalog, upcoming);
  try {
    return work(universe, nullptr);
  } catch (const Error& fault) {
    if (!universe.page_failure().is_of_built_in_index) throw;
    if (!universe.page_failure().is_unreachable) {
      std::vector<std::string> hints = fault.hints();
      hints.emplace_back(how_to_drop_vendor);
      throw Error(fault.what(), hints);
    }
    Request reduced = request;
    std::erase_if(reduced.vendors, [](const VendorIndex& vendor) { return vendor.index.is_built_in; });
    Universe remaining(reduced, catalog, upcoming);
    return work(remaining, &fault);
  }
}

std::vector<std::string> describe_other_builds(const Choice& picked, Universe& universe) {
  std::vector<std::string> lines;
  const Version release = picked.candidate().version.without_local();
  for (const std::size_t index : std::vector(picked.package->ranking)) {
    const Choice other{picked.package, index};
    if (other == picked || other.candidate().version.without_local() != release) continue;
    universe.choose_file(other);
    const auto& rejection = other.build().rejection;
    if (rejection && rejection->kind == Rejection::Kind::stray) continue;
    const auto cuda = other.candidate().cuda_major();
    const std::string reason = rejection                                           ? rejection->reason
                               : other.candidate().form == Candidate::Form::recipe ? "would have to be built"
                               : other.candidate().is_cpu_build()                  ? "is a CPU build"
                               : !cuda || (cuda == picked.candidate().cuda_major() &&
                                           other.candidate().cuda() == picked.candidate().cuda())
                                   ? "is no better, and the old lock or the default index wins a tie"
                                   : "is for a CUDA that suits the target or the rest of the stack less well";
    lines.push_back(fmt::format("{} {}", describe(other), reason));
  }
  return lines;
}

/// For a pick with no rival: any newer release is ruled out by the user, or has no file for the target.
void explain_ceiling(const Pick& pick, Universe& universe, Alternatives& alternatives) {
  const std::vector<Candidate>& candidates = pick.choice.package->candidates;
  const auto newest = std::ranges::find_if(
      candidates, [](const Candidate& candidate) { return !candidate.version.is_prerelease(); });
  if (newest == candidates.end() || newest->version.without_local() <= pick.choice.candidate().version)
    return;
  const Choice choice{pick.choice.package, static_cast<std::size_t>(newest - candidates.begin())};
  alternatives.newer = newest->version.to_string();
  if (universe.request().wants_lowest(choice.package->name))
    alternatives.why_not_newer.emplace_back("uv's `resolution` setting asks for the lowest version");
  for (const auto& [from, dependency] : pick.required_by) {
    if (from != nullptr || dependency->condition->admits(choice.index)) continue;
    alternatives.why_not_newer.push_back("you require " + dependency->need.requirement.to_string());
  }
  universe.choose_file(choice);
  if (const auto& rejection = choice.build().rejection) {
    alternatives.why_not_newer.push_back(fmt::format("{} {}", describe(choice), rejection->reason));
  }
}

}  // namespace

std::variant<Solution, Refusal> resolve(const Request& request, Catalog& catalog,
                                        std::span<const Request> upcoming) {
  return with_fallback(request, catalog, upcoming, [](Universe& universe, const Error* vendor_fault) {
    Attempt result = search_in_full(universe, conclude);
    if (vendor_fault == nullptr) return std::move(result.outcome);
    const std::string cure(how_to_drop_vendor);
    if (result.wants_vendor) {
      const Refusal* refusal = std::get_if<Refusal>(&result.outcome);
      throw Error(
          vendor_fault->what(),
          {"without that index, " + (refusal != nullptr ? refusal->message : "a build from source is needed"),
           cure});
    }
    if (Solution* solution = std::get_if<Solution>(&result.outcome)) {
      solution->notes.insert(solution->notes.begin(),
                             {Note::Level::warning,
                              fmt::format("going on without PyTorch's index: {}", vendor_fault->what()),
                              {cure}});
    }
    return std::move(result.outcome);
  });
}

Alternatives find_alternatives(const Request& request, Catalog& catalog, const std::string& name) {
  // The lock's own pin would hide why the solve came to it.
  Request unpinned = request;
  const auto locked = unpinned.preferences.extract(name);
  const auto describe_pick = [&](Universe& universe, const Found& found) {
    Alternatives alternatives;
    const auto* picks = std::get_if<std::vector<Pick>>(&found);
    if (picks == nullptr) return alternatives;
    for (const Pick& pick : *picks) {
      if (pick.choice.package != &universe.package(name)) continue;
      if (locked && locked.mapped().version < pick.choice.candidate().version) {
        alternatives.newer = pick.choice.candidate().version.to_string();
        alternatives.why_not_newer = {
            fmt::format("the lock keeps its version; `gpustack lock --upgrade-package {}` moves it", name)};
        return alternatives;
      }
      // What holds this solve's pick back says nothing of a newer one in the lock.
      if (locked && locked.mapped().version.without_local() > pick.choice.candidate().version)
        return alternatives;
      alternatives.other_builds = describe_other_builds(pick.choice, universe);
      if (const auto held = why_not_newest(pick, universe)) {
        alternatives.newer = held->newer.candidate().version.to_string();
        alternatives.why_not_newer = held->reasons;
        if (!held->cure.empty()) alternatives.why_not_newer.push_back("to take it, " + held->cure);
        if (held->reasons.empty())
          alternatives.why_not_newer = {"other packages would have to move; try `gpustack lock --upgrade`"};
      } else {
        explain_ceiling(pick, universe, alternatives);
      }
    }
    return alternatives;
  };
  return with_fallback(unpinned, catalog, {}, [&](Universe& universe, const Error* /*vendor_fault*/) {
    return search_in_full(universe, describe_pick);
  });
}

}  // namespace gpustack
