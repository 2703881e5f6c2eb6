#include "workflows/lock/stacks.h"

#include "workflows/lock/requests.h"
#include "workflows/lock/solve.h"

namespace gpustack {
namespace {

Request request_of(const Project& project, const TargetGroup& group, const SolveOptions& options,
                   IndexCatalog& catalog) {
  Request request = complete_request(project, group, options.upgrades, catalog);
  request.inspect = options.inspect;
  request.checkpoint = options.checkpoint;
  return request;
}

/// A setup.py may require packages by the torch that it finds, which only a solve can tell. So where one had
/// to be asked, the group is solved again with the torch of the last solve, until that stays the same.
std::variant<GroupSolution, Impasse> solve_with_backends(const Project& project, std::size_t group,
                                                         const SolveOptions& options,
                                                         std::vector<Request>& requests,
                                                         IndexCatalog& catalog) {
  constexpr int most_solves = 4;
  const TargetGroup& targets = project.groups[group];
  Request& request = requests[group];
  catalog.set_backend_target(std::nullopt);
  for (int solves = 1;; ++solves) {
    auto outcome = solve_group(project.workspace, targets, request, options.insisted,
                               std::span(requests).subspan(group + 1), catalog);
    const GroupSolution* solved = std::get_if<GroupSolution>(&outcome);
    if (solved == nullptr || !(catalog.has_used_backend_target() || request.awaits_backends)) return outcome;
    const BackendTarget target = backend_target_of(request.targets, solved->solution.packages);
    if (target == catalog.backend_target()) return outcome;
    if (solves == most_solves)
      return Impasse{
          {fmt::format(
               "a source's requirements change with each {0} that it is given, and then rule that one out",
               torch_name()),
           {fmt::format("pin {} in gpu-stack.toml", torch_name())}}};
    catalog.set_backend_target(target);
    request = request_of(project, targets, options, catalog);
  }
}

}  // namespace

std::variant<Stacks, NoStack> solve_stacks(const Project& project, const SolveOptions& options,
                                           IndexCatalog& catalog, Reporter& reporter) {
  Stacks stacks;
  catalog.set_backend_target(std::nullopt);
  for (const TargetGroup& group : project.groups)
    stacks.requests.push_back(request_of(project, group, options, catalog));
  for (std::size_t group = 0; group < project.groups.size(); ++group) {
    const std::vector<Target>& targets = project.groups[group].request.targets;
    reporter.status("Solving for " + targets.front().name);
    auto outcome = solve_with_backends(project, group, options, stacks.requests, catalog);
    if (Impasse* impasse = std::get_if<Impasse>(&outcome)) return NoStack{std::move(*impasse), targets};
    stacks.solutions.push_back(std::move(std::get<GroupSolution>(outcome).solution));
    stacks.sections.push_back(std::move(std::get<GroupSolution>(outcome).sections));
  }
  return stacks;
}

}  // namespace gpustack
