#include "resolver/report/base_report.h"

#include "base/quoting.h"
#include "base/text.h"
#include "resolver/candidates/torch_ties.h"

namespace gpustack {
namespace {

/// A list that the manifest has already is given whole, so that the line can take its place.
std::string manifest_line(std::string_view key, const PackageList& listed, std::vector<std::string> names) {
  append(names, listed.as_written());
  sort_unique(names);
  return fmt::format("{} gpu-stack.toml: {} = {}", listed.as_written().empty() ? "add to" : "write in", key,
                     toml_strings(names));
}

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

std::vector<std::string> suggest_for_kept(const Explanation::Stop& stop, const Universe& universe) {
  const Request& request = universe.request();
  const BasePackage& kept = *stop.package->of_base();
  if (falls_short_of_its_release(stop)) {
    // The others would be next.
    std::vector<std::string> names;
    for (const Package* package : universe.in_play()) {
      if (package->of_base() != nullptr && package->candidates.front().version.is_prerelease())
        names.push_back(package->name);
    }
    return {fmt::format("{} is a pre-release, which comes before {}; to count it as that release, {}",
                        kept.version.without_local().to_string(),
                        as_release(kept.version).without_local().to_string(),
                        manifest_line("base-as-release", request.base_choices.as_release, names))};
  }
  const Candidate& candidate = stop.package->candidates.front();
  const bool is_unfit = candidate.is_rejected() && candidate.build->rejection->is_gpu_rule();
  if (is_unfit && kept.name == torch_name()) return {"record a base that is made for this GPU"};
  // No other release of such as torchvision goes with this torch.
  if (!stop.package->per_cuda_minor || is_unfit) {
    return {fmt::format("to install another {} over the base's, {}", kept.name,
                        manifest_line("base-replace", request.base_choices.replace, {kept.name}))};
  }
  std::vector<std::string> hints{
      fmt::format("take releases that accept the base's {}, or record another base", kept.name)};
  if (std::ranges::any_of(stop.edges, [](const Conflict::Edge& edge) {
        return edge.from && edge.dependency.need.source == Need::Source::declared &&
               !edge.from->build().file.is_platform_wheel();
      }))
    hints.push_back(
        "to try it all the same, and lift every bound on it, add to gpu-stack.toml: overrides = " +
        toml_strings({kept.name}));
  return hints;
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

std::vector<std::string> suggest_for_base(const Explanation::Stop& stop, const Universe& universe) {
  const Request& request = universe.request();
  if (request.base() == nullptr || !stop.is_dead_end) return {};
  const Package& package = *stop.package;
  if (package.of_base() != nullptr) return suggest_for_kept(stop, universe);
  if (stop.any_rejected(Rejection::Kind::other_torch)) {
    return {
        fmt::format("to have {} built against the base's {}, give it a git source under [tool.uv.sources]",
                    package.name, torch_name())};
  }
  const BasePackage* there = request.base()->find(package.name);
  if (there == nullptr || request.base_choices.replace.covers(package.name) || package.is_known_gpu_package ||
      !all_admit(stop, there->version))
    return {};
  return {fmt::format("to use the base's {}, {}", there->to_string(),
                      manifest_line("base-keep", request.base_choices.keep, {package.name}))};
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
