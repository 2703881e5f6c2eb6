#include "resolver/report/base_report.h"

#include "base/quoting.h"
#include "base/text.h"
#include "resolver/candidates/torch_ties.h"

namespace gpustack {
namespace {

bool all_admit(const Explanation::Stop& stop, const Version& version) {
  return std::ranges::all_of(stop.edges, [&](const Conflict::Edge& edge) {
    return edge.dependency.need.requirement.specifiers.contains(version);
  });
}

bool falls_short_of_its_release(const Explanation::Stop& stop) {
  const Candidate& kept = stop.package->candidates.front();
  const bool is_constrained = kept.is_rejected() && !kept.build->rejection->is_gpu_rule();
  return kept.version.is_prerelease() && (is_constrained || !all_admit(stop, kept.version)) &&
         all_admit(stop, as_release(kept.version));
}

bool is_unfit(const Package& kept) {
  const Candidate& candidate = kept.candidates.front();
  return candidate.is_rejected() && candidate.build->rejection->is_gpu_rule();
}

/// The packages of the base that the lock has in another version.
std::vector<const Pick*> hiding_picks(const std::vector<Pick>& picks, const Inventory& base) {
  std::vector<const Pick*> hiding;
  for (const Pick& pick : picks) {
    const BasePackage* hidden = base.find(pick.choice.project());
    if (hidden != nullptr && pick.choice.package->direct == nullptr &&
        hidden->version != pick.choice.candidate().version)
      hiding.push_back(&pick);
  }
  return hiding;
}

/// A program may import those that had no say in the solve.
std::vector<std::string> broken_bounds(const std::vector<const Pick*>& hiding, const Request& request) {
  const MarkerEnvironment environment = request.targets.front().platform.marker_environment();
  std::vector<std::string> lines;
  for (const BasePackage& package : request.base()->packages) {
    if (std::ranges::any_of(hiding, [&](const Pick* pick) { return pick->choice.project() == package.name; }))
      continue;
    for (const Requirement& requirement : package.parsed_requirements()) {
      for (const Pick* pick : hiding) {
        if (pick->choice.project() != requirement.name || !requirement.marker.evaluate(environment) ||
            requirement.specifiers.contains(pick->choice.candidate().version) ||
            !requirement.specifiers.contains(request.base()->find(requirement.name)->version))
          continue;
        lines.push_back(fmt::format("{} requires {}{}", package.to_string(), requirement.name,
                                    requirement.specifiers.to_string()));
      }
    }
  }
  return lines;
}

}  // namespace

std::vector<Lead> find_base_leads(const Explanation::Stop& stop, const Universe& universe) {
  const Request& request = universe.request();
  if (request.base() == nullptr || !stop.is_dead_end) return {};
  const Package& package = *stop.package;
  if (package.of_base() != nullptr) {
    if (falls_short_of_its_release(stop)) return {{Lead::Kind::base_as_release, package.name}};
    // No other release of such as torchvision goes with this torch.
    if (package.name == torch_name() || (package.per_cuda_minor && !is_unfit(package))) return {};
    return {{Lead::Kind::base_replace, package.name}};
  }
  const BasePackage* there = request.base()->find(package.name);
  if (there == nullptr || request.base_choices.replace.covers(package.name) || package.is_known_gpu_package ||
      !all_admit(stop, there->version))
    return {};
  return {{Lead::Kind::base_keep, package.name}};
}

std::vector<std::string> suggest_for_base(const Explanation::Stop& stop, const Universe& universe) {
  if (universe.request().base() == nullptr || !stop.is_dead_end) return {};
  const Package& package = *stop.package;
  if (stop.any_rejected(Rejection::Kind::other_torch)) {
    return {
        fmt::format("to have {} built against the base's {}, give it a git source under [tool.uv.sources]",
                    package.name, torch_name())};
  }
  if (package.of_base() == nullptr || !find_base_leads(stop, universe).empty()) return {};
  if (is_unfit(package)) return {"record a base that is made for this GPU"};
  return {fmt::format("take releases that accept the base's {}, or record another base", package.name)};
}

std::string how_to_build_on_base(const std::string& package) {
  return fmt::format(
      "for uv to build it against the base's {}, add under [tool.uv]: no-build-isolation-package = {}",
      torch_name(), toml_strings({package}));
}

std::vector<Note> notes_on_base(const std::vector<Pick>& picks, const Request& request) {
  if (request.base() == nullptr) return {};
  std::vector<Note> notes;
  if (request.kept_as(torch_name()) != nullptr && is_torch_left_out(request, request.targets.front())) {
    notes.push_back(
        {Note::Level::warning,
         fmt::format("the project leaves {} out, so no bound on the base's is honoured", torch_name()),
         {"the base keeps it from being installed, so take out that exclusion or override"}});
  }
  const std::vector<const Pick*> hiding = hiding_picks(picks, *request.base());
  std::vector<std::string> lines;
  for (const Pick* pick : hiding) {
    lines.push_back(fmt::format("{} over {}", describe(pick->choice),
                                request.base()->find(pick->choice.project())->version.to_string()));
  }
  if (lines.empty()) return notes;
  std::ranges::sort(lines);
  notes.push_back(
      {Note::Level::note, "the environment hides the base's versions, with " + list_in_words(lines)});
  if (const auto broken = broken_bounds(hiding, request); !broken.empty()) {
    notes.push_back({Note::Level::warning,
                     "that may break these packages of the base:" + indented(broken),
                     {"if your programs import one, require it, or add its bound to the project"}});
  }
  return notes;
}

}  // namespace gpustack
