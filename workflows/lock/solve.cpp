#include "workflows/lock/solve.h"

#include <fmt/format.h>
#include <algorithm>
#include <iterator>
#include <optional>
#include <set>

#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"
#include "project/target_groups.h"
#include "project/torch_sources.h"
#include "resolver/resolve.h"

namespace gpustack {
namespace {

/// Takes in the solution for extras or groups that conflict with the first selection.
void merge_selection(Solution other, Solution& solution) {
  Findings& findings = solution.findings;
  append(findings.on_gpu, other.findings.on_gpu);
  sort_unique(findings.on_gpu);
  for (Note& note : other.findings.notes) {
    if (find_by(findings.notes, &Note::text, note.text) == nullptr) findings.notes.push_back(std::move(note));
  }
  for (std::size_t index = 0; index < other.packages.size(); ++index) {
    LockedPackage& package = other.packages[index];
    const auto place = std::ranges::lower_bound(solution.packages, package.name, {}, &LockedPackage::name);
    if (place != solution.packages.end() && place->name == package.name) {
      place->varies |= place->version != package.version;
      append(place->stands_in_for, package.stands_in_for);
      sort_unique(place->stands_in_for);
      continue;
    }
    solution.metadata.insert(solution.metadata.begin() + (place - solution.packages.begin()),
                             std::move(other.metadata[index]));
    solution.packages.insert(place, std::move(package));
  }
}

class GroupSolver {
 public:
  GroupSolver(const Workspace& workspace, const TargetGroup& group, const Request& request,
              const Selection& insisted, Catalog& catalog)
      : workspace_(workspace),
        group_(group),
        request_(request),
        insisted_(insisted),
        catalog_(catalog),
        sections_(find_target_sections(workspace)) {}

  std::variant<GroupSolution, Impasse> solve(std::span<const Request> upcoming) {
    for (;;) {
      std::optional<Solution> solution;
      const std::size_t left_out = sections_.left_out.size();
      for (const Selection& selection :
           installable_selections(workspace_, request_.targets.front(), sections_)) {
        auto outcome = try_to_resolve(selection, solution, solution ? std::span<const Request>() : upcoming);
        if (Impasse* refusal = std::get_if<Impasse>(&outcome)) {
          if (auto lasting = leave_out_culprits(selection, solution, std::move(*refusal))) return *lasting;
          break;
        }
        if (solution) {
          merge_selection(std::get<Solution>(std::move(outcome)), *solution);
        } else {
          solution = std::get<Solution>(std::move(outcome));
        }
      }
      if (sections_.left_out.size() == left_out) return finish(std::move(*solution));
    }
  }

 private:
  bool may_be_left_out(const SectionName& name) const {
    return is_optional(workspace_, name) && !insisted_.contains(name);
  }

  /// Selections that conflict may differ in ordinary packages, but share the GPU stack of the `earlier` ones.
  Request request_for(const Selection& selection, const std::optional<Solution>& earlier) const {
    Request request = request_;
    request.place_of = [this, selection](const Requirement& requirement) {
      return find_place(workspace_, group_, selection, requirement);
    };
    // The request has them in the order of an upgrade, and with those that only a backend knows.
    const std::vector<Requirement> wanted = group_.requirements_of(selection);
    const auto lines_of = [](const std::vector<Requirement>& requirements) {
      const auto lines = transformed(requirements, &Requirement::to_string);
      return std::set(lines.begin(), lines.end());
    };
    const std::set<std::string> first = lines_of(group_.request.requirements);
    const std::set<std::string> these = lines_of(wanted);
    std::erase_if(request.requirements, [&](const Requirement& old) {
      return first.contains(old.to_string()) && !these.contains(old.to_string());
    });
    std::ranges::copy_if(wanted, std::back_inserter(request.requirements),
                         [&](const Requirement& line) { return !first.contains(line.to_string()); });
    for (std::size_t at = 0; earlier && at < earlier->packages.size(); ++at) {
      const LockedPackage& package = earlier->packages[at];
      request.preferences[package.name] = {package.version, "", package.index,
                                           package.is_built_by_gpustack()};
      if (!package.is_pinned) continue;
      request.constraints.push_back(
          {package.name, {}, Specifiers::parse("===" + package.version.to_string())});
      request.shared_pins.insert(package.name);
    }
    return request;
  }

  /// An sdist that cannot be read is the fault of the optional sections, if there are any.
  std::variant<Solution, Impasse> try_to_resolve(const Selection& selection,
                                                 const std::optional<Solution>& earlier,
                                                 std::span<const Request> upcoming) {
    try {
      return resolve(request_for(selection, earlier), catalog_, upcoming);
    } catch (const Error& fault) {
      if (!fault.is_a_backends ||
          std::ranges::none_of(selection, [&](const SectionName& name) { return may_be_left_out(name); }))
        throw;
      // The rest is a log, which has this machine's paths.
      const std::string_view headline = split(fault.what(), '\n').front();
      return Impasse{{fmt::format("a build backend failed: {}", headline.substr(0, headline.rfind(':'))),
                      fault.hints()}};
    }
  }

  /// Adds the optional sections one by one, and leaves out each that fails. The refusal stands if it is not
  /// theirs.
  std::optional<Impasse> leave_out_culprits(const Selection& selection,
                                            const std::optional<Solution>& earlier, Impasse refusal) {
    Selection held = selection;
    std::erase_if(held, [&](const SectionName& name) { return may_be_left_out(name); });
    const auto refusal_of = [&](const Selection& part) -> std::optional<Impasse> {
      if (part == selection) return refusal;
      auto outcome = try_to_resolve(part, earlier, {});
      return std::holds_alternative<Impasse>(outcome) ? std::optional(std::get<Impasse>(std::move(outcome)))
                                                      : std::nullopt;
    };
    if (auto lasting = refusal_of(held)) return lasting;

    // The sections with the GPU stack go first, so that others give way to them.
    std::vector<SectionName> optional;
    for (const auto& [name, requirements] : group_.routed_sections) {
      if (selection.contains(name) && !held.contains(name)) optional.push_back(name);
    }
    std::stable_partition(optional.begin(), optional.end(),
                          [&](const SectionName& name) { return sections_.gpu.contains(name); });
    const std::size_t count = refusals_.size();
    for (const SectionName& name : optional) {
      held.insert(name);
      auto fault = refusal_of(held);
      if (!fault) continue;
      held.erase(name);
      if (earlier)
        fault->hints.emplace_back(
            "extras and groups that `tool.uv.conflicts` keeps apart still share one GPU stack on a target");
      sections_.left_out[name] = fault->message;
      refusals_.emplace_back(name, std::move(*fault));
    }
    return refusals_.size() > count ? std::nullopt : std::optional(refusal);
  }

  std::variant<GroupSolution, Impasse> finish(Solution solution) {
    const bool has_torch = std::ranges::any_of(
        solution.packages, [](const LockedPackage& package) { return is_of_torch_family(package.name); });

    for (auto& [name, refusal] : refusals_) {
      // With none of these left, nothing could bring the target the torch that it needs.
      if (sections_.gpu.erase(name) > 0 && sections_.gpu.empty() && has_torch) {
        refusal.message = fmt::format("with {}, {}", describe(workspace_, name), refusal.message);
        return refusal;
      }
      if (!refusal.leads.empty()) {
        const std::string flag = name.kind == Section::Kind::extra ? "--extra" : "--group";
        refusal.hints.insert(refusal.hints.begin(),
                             fmt::format("`{}` looks for a way to have it",
                                         shell_words({"gpustack", "lock", "--fix", flag, name.name})));
      }
      solution.notes.push_back(
          {Note::Level::warning,
           fmt::format("{} is left out, as {}", describe(workspace_, name), refusal.message), refusal.hints});
    }
    return GroupSolution{std::move(solution), sections_};
  }

  const Workspace& workspace_;
  const TargetGroup& group_;
  const Request& request_;
  const Selection& insisted_;
  Catalog& catalog_;
  TargetSections sections_;
  std::vector<std::pair<SectionName, Impasse>> refusals_;
};

}  // namespace

std::variant<GroupSolution, Impasse> solve_group(const Workspace& workspace, const TargetGroup& group,
                                                 const Request& request, const Selection& insisted,
                                                 std::span<const Request> upcoming, Catalog& catalog) {
  return GroupSolver(workspace, group, request, insisted, catalog).solve(upcoming);
}

}  // namespace gpustack
