#include "resolver/resolve.h"

#include <algorithm>

#include "base/quoting.h"
#include "base/text.h"
#include "resolver/report/assembly.h"
#include "resolver/report/findings.h"
#include "resolver/report/leads.h"
#include "resolver/report/solution_notes.h"
#include "resolver/report/stack.h"
#include "resolver/report/why_not_newest.h"
#include "resolver/resolution.h"

namespace gpustack {
namespace {

std::variant<Solution, Impasse> conclude(Universe& universe, const Found& found) {
  if (const Conflict* conflict = std::get_if<Conflict>(&found)) {
    const Explanation explanation = explain(*conflict, universe);
    Impasse impasse = find_leads(explanation, universe);
    impasse.message =
        fmt::format("no stack fits {}{}", describe_targets(universe), indented(explanation.lines));
    return impasse;
  }
  const auto& picks = std::get<std::vector<Pick>>(found);
  Solution solution = assemble_solution(picks, universe);
  auto notes = solution_notes(picks, universe);
  if (Impasse* refusal = std::get_if<Impasse>(&notes)) return std::move(*refusal);
  solution.notes = std::get<0>(std::move(notes));
  auto findings = gather_findings(picks, universe);
  if (Impasse* refusal = std::get_if<Impasse>(&findings)) return std::move(*refusal);
  solution.findings = std::get<Findings>(std::move(findings));
  return solution;
}

/// Whether it might have given a better answer than a refusal or a build from source.
bool is_missed(const VendorIndex& vendor, const Found& found, bool is_refused) {
  const auto supplies = [&](const Package& package) {
    return package.direct == nullptr && vendor.supplies(package.name, package.placeholder_for);
  };
  if (const Conflict* conflict = std::get_if<Conflict>(&found)) {
    return std::ranges::any_of(conflict->edges, [&](const Conflict::Edge& edge) {
      return supplies(*edge.dependency.condition->package);
    });
  }
  return std::ranges::any_of(std::get<0>(found), [&](const Pick& pick) {
    return supplies(*pick.choice.package) && (is_refused || pick.choice.build().recipe);
  });
}

std::string why_not_taken(const Candidate& other, const Candidate& picked) {
  if (other.is_rejected()) return other.build->rejection->reason;
  if (other.form == Candidate::Form::recipe) return "would have to be built";
  if (other.is_cpu_build()) return "is a CPU build";
  if (!other.build->file.is_wheel() && picked.build->file.is_wheel()) return "has no wheel for this machine";
  const BuildLabel label = parse_build_label(other.version.local());
  if (label.torch && label.torch != parse_build_label(picked.version.local()).torch)
    return fmt::format("is for {} {}", torch_name(), label.torch->to_string());
  if (!other.cuda_major() || (other.cuda_major() == picked.cuda_major() && other.cuda() == picked.cuda())) {
    return picked.is_fall_back() && !other.is_from_vendor()
               ? "ranks below its vendor's build"
               : "is no better, and the old lock or the default index wins a tie";
  }
  return "is for a CUDA that suits the target or the rest of the stack less well";
}

std::vector<std::string> describe_other_builds(const Choice& picked, Universe& universe) {
  std::vector<std::string> lines;
  const Version release = picked.candidate().version.without_local();
  for (const std::size_t index : std::vector(picked.package->ranking)) {
    const Choice other{picked.package, index};
    if (other == picked || other.candidate().version.without_local() != release) continue;
    universe.choose_file(other);
    const auto& rejection = other.build().rejection;
    if (!rejection || rejection->kind != Rejection::Kind::stray)
      lines.push_back(
          fmt::format("{} {}", describe(other), why_not_taken(other.candidate(), picked.candidate())));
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
    alternatives.why_not_newer.push_back(describe_own_needs({dependency->need}, universe.request()));
  }
  universe.choose_file(choice);
  if (const auto& rejection = choice.build().rejection) {
    alternatives.why_not_newer.push_back(fmt::format("{} {}", describe(choice), rejection->reason));
  }
}

/// For a release that only lost to other packages' wishes: what a solve that insists on it does to them.
std::vector<std::string> describe_moves(const std::vector<Pick>& picks, const Choice& newer, Request request,
                                        Catalog& catalog) {
  constexpr std::size_t most_named = 6;
  const std::string release = newer.candidate().version.without_local().to_string();
  const Requirement pin{.name = newer.project(), .specifiers = Specifiers::parse("==" + release)};
  request.constraints.push_back(pin);
  const Resolution insisting(request, catalog, {});
  if (const auto* conflict = std::get_if<Conflict>(&insisting.found()))
    return explain(*conflict, insisting.universe()).lines;
  std::vector<std::string> moves;
  for (const Pick& pick : picks) {
    const Pick* moved = find_pick(std::get<0>(insisting.found()), pick.choice.package->name);
    if (pick.choice.package == newer.package || moved == nullptr ||
        moved->choice.candidate().version == pick.choice.candidate().version)
      continue;
    moves.push_back(
        fmt::format("{} to {}", describe(pick.choice), moved->choice.candidate().version.to_string()));
  }
  std::vector<std::string> lines;
  if (!moves.empty()) lines.push_back("it would move " + list_in_words(first_few(moves, most_named)));
  lines.push_back(fmt::format("`{}` takes it", shell_words({"gpustack", "lock", "-P", pin.to_string()})));
  return lines;
}

}  // namespace

std::variant<Solution, Impasse> resolve(const Request& request, Catalog& catalog,
                                        std::span<const Request> upcoming) {
  const Resolution resolution(request, catalog, upcoming);
  std::variant<Solution, Impasse> outcome = conclude(resolution.universe(), resolution.found());
  const Impasse* refusal = std::get_if<Impasse>(&outcome);
  for (const auto& [vendor, fault] : resolution.lost_vendors()) {
    if (is_missed(vendor, resolution.found(), refusal != nullptr)) {
      throw Error(
          fault.what(),
          {"without that index, " + (refusal != nullptr ? refusal->message : "a build from source is needed"),
           how_to_do_without(vendor)});
    }
    if (Solution* solution = std::get_if<Solution>(&outcome)) {
      solution->notes.insert(solution->notes.begin(),
                             {Note::Level::warning,
                              fmt::format("going on without {}: {}", vendor.title(), fault.what()),
                              {how_to_do_without(vendor)}});
    }
  }
  return outcome;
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
        if (!held->cure.empty()) alternatives.why_not_newer.push_back(held->cure);
        if (held->reasons.empty())
          alternatives.why_not_newer = describe_moves(*picks, held->newer, request, catalog);
      } else {
        explain_ceiling(pick, universe, alternatives);
      }
    }
    return alternatives;
  };
  const Resolution resolution(unpinned, catalog, {});
  return describe_pick(resolution.universe(), resolution.found());
}

}  // namespace gpustack
