// The `hint:` lines under a refusal. Each names a change to the manifest or the machine that would get past
// one dead end of the explanation.

#include "resolver/report/hints.h"

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/advice.h"
#include "platforms/fit.h"
#include "resolver/candidates/torch_ties.h"
#include "resolver/report/base_report.h"
#include "resolver/report/index_hints.h"

namespace gpustack {
namespace {

constexpr int most_builds_tried = 6;

bool is_admitted(const Explanation::Stop& stop, std::size_t index) {
  return std::ranges::all_of(stop.edges, [&](const Conflict::Edge& edge) {
    return edge.dependency.condition->admits_version[index];
  });
}

/// Wheels before recipes, and of each the newer ones from the nearest up, then the older ones from the
/// nearest down.
std::vector<std::size_t> neighbours_of(const Explanation::Stop& stop, std::size_t boundary) {
  const std::vector<Candidate>& candidates = stop.package->candidates;
  std::vector<std::size_t> nearest_first;
  for (std::size_t step = 0; step < candidates.size(); ++step) {
    const std::size_t index = step < boundary ? boundary - 1 - step : step;
    const bool passes = std::ranges::all_of(stop.edges, [&](const Conflict::Edge& edge) {
      return stop.package->passes(candidates[index], edge.dependency.need.filter);
    });
    if (passes && !is_admitted(stop, index) && !candidates[index].version.is_prerelease())
      nearest_first.push_back(index);
  }
  std::stable_partition(nearest_first.begin(), nearest_first.end(),
                        [&](std::size_t index) { return candidates[index].form != Candidate::Form::recipe; });
  return nearest_first;
}

std::optional<Choice> first_that_fits(Package& package, const std::vector<std::size_t>& indexes,
                                      Universe& universe) {
  int tried = 0;
  for (const std::size_t index : indexes) {
    const Choice choice{&package, index};
    universe.choose_file(choice);
    if (choice.candidate().is_rejected()) continue;
    if (++tried > most_builds_tried) break;
    universe.load_metadata(choice);
    if (!choice.candidate().is_rejected() && choice.build().file.is_wheel()) universe.inspect(choice);
    if (!choice.candidate().is_rejected() && !choice.build().lacks_code) return choice;
  }
  return std::nullopt;
}

bool is_tie_to_torch(const Conflict::Edge& edge) {
  return edge.from && edge.dependency.condition->package->name == torch_name() &&
         !edge.from->build().recipe && is_torch_extension(edge.from->candidate(), edge.from->build()) &&
         (edge.dependency.need.source == Need::Source::added
              ? edge.dependency.need.filter.cuda_major == std::nullopt
              : edge.dependency.need.requirement.specifiers.pinned().has_value());
}

/// What pins torch mostly pins its extensions too, and they have to move with it.
void free_extensions(const Explanation::Stop& stop, const Conflict::Edge& edge, const Universe& universe,
                     std::vector<std::string>& overrides, std::vector<std::string>& changes) {
  const std::vector<Requirement>& beside =
      edge.from ? edge.from->build().metadata->requirements : universe.request().requirements;
  for (const Requirement& requirement : beside) {
    const Framework* framework = find_framework(requirement.name);
    if (framework == nullptr || !framework->links_torch || !requirement.marker.extras().empty() ||
        requirement.specifiers.to_string() == requirement.specifiers.lower_bounds().to_string())
      continue;
    // The nearest torch suits one that is tied to this stop.
    if (std::ranges::any_of(
            stop.edges, [&](const auto& tie) { return tie.from && tie.from->project() == requirement.name; }))
      continue;
    if (edge.from) {
      overrides.push_back(requirement.name);
    } else {
      changes.push_back("require " + double_quoted(requirement.name));
    }
  }
}

void suggest_nearest(const Explanation::Stop& stop, Universe& universe, std::vector<std::string>& hints) {
  std::size_t boundary = 0;
  while (boundary < stop.package->candidates.size() && !is_admitted(stop, boundary)) ++boundary;
  const bool admits_none = boundary == stop.package->candidates.size();
  // When the requirements exclude each other, no release is nearer to them than another.
  if (admits_none && stop.edges.size() > 1) return;
  if (admits_none) boundary = 0;
  const std::optional<Choice> nearest =
      first_that_fits(*stop.package, neighbours_of(stop, boundary), universe);
  if (!nearest) return;

  const std::string version = nearest->candidate().version.without_local().to_string();
  std::vector<std::string> overrides;
  std::vector<std::string> changes;
  for (const Conflict::Edge& edge : stop.edges) {
    if (edge.dependency.condition->admits_version[nearest->index]) continue;
    // gpustack's own additions state what a binary needs, which no override changes.
    if (edge.dependency.need.source == Need::Source::added || is_tie_to_torch(edge)) return;
    if (stop.package->name == torch_name()) free_extensions(stop, edge, universe, overrides, changes);
    Requirement wanted = edge.dependency.need.requirement;
    wanted.specifiers = Specifiers::parse((nearest->index < boundary ? ">=" : "==") + version);
    if (edge.from) {
      overrides.push_back(wanted.to_string());
    } else {
      changes.push_back("require " + double_quoted(wanted.to_string()));
    }
  }
  sort_unique(overrides);
  if (!overrides.empty()) changes.push_back("add to gpu-stack.toml: overrides = " + toml_strings(overrides));
  hints.push_back(fmt::format("the nearest that fits is {}; to take it, {}", describe(*nearest),
                              join(changes, ", and ")));
}

void suggest_spelling(const std::string& name, std::vector<std::string>& hints) {
  std::vector<std::string> names;
  for (const Framework& framework : known_frameworks()) {
    names.push_back(framework.name);
    append(names, framework.short_names);
  }
  if (const auto nearest = nearest_spelling(name, names))
    hints.push_back(fmt::format("did you mean `{}`?", *nearest));
}

void suggest_for_lack_of_files(const Explanation::Stop& stop, Universe& universe,
                               std::vector<std::string>& hints) {
  const Package& package = *stop.package;
  if (package.is_known_gpu_package || stop.rejected.empty()) return;
  const std::vector<std::string> advice = advice_hints(package.name);
  append(hints, advice);
  if (package.newest_placeholder) {
    hints.push_back(
        "to let uv run the placeholder, whose download no hash covers, add to gpu-stack.toml: assume-fit = " +
        toml_strings({package.name}));
  } else if (advice.empty() && stop.any_rejected(Rejection::Kind::other_platform) &&
             !stop.any_rejected(Rejection::Kind::no_file) && !package.has_facts) {
    hints.push_back(
        fmt::format("if its source builds on {}, give {} a git source under [tool.uv.sources], or a recipe",
                    universe.target().platform.cpu, package.name));
  }
  const auto has_pure_wheel = [&](std::size_t index) {
    const Candidate& candidate = package.candidates[index];
    return candidate.build->rejection->is_gpu_rule() && candidate.listing != nullptr &&
           !candidate.listing->page
                ->files(candidate.release, [](std::string_view name) { return name.ends_with("-any.whl"); })
                .empty();
  };
  if (!package.allows_cpu && package.has_facts && std::ranges::any_of(stop.rejected, has_pure_wheel))
    hints.push_back("to take its pure Python wheel, add to gpu-stack.toml: allow-cpu = " +
                    toml_strings({package.name}));
}

void suggest_for(const Explanation::Stop& stop, Universe& universe, std::vector<std::string>& hints) {
  const Package& package = *stop.package;
  append(hints, suggest_for_base(stop, universe));
  if (package.candidates.empty() && !package.is_known_gpu_package && !stop.edges.front().from)
    suggest_spelling(package.name, hints);
  if (const auto hint = suggest_driver(package, stop.rejected, universe)) hints.push_back(*hint);
  if (stop.any_rejected(Rejection::Kind::not_nightly)) {
    suggest_nightlies(package, universe, hints);
  } else if (stop.is_dead_end && package.of_base() == nullptr &&
             (package.is_known_gpu_package || package.has_facts)) {
    suggest_nearest(stop, universe, hints);
  }
  const MajorMinor next{universe.target().cuda.major + 1, 0};
  if (stop.any_rejected(Rejection::Kind::cuda_too_new) && !universe.target().base &&
      next <= universe.target().hardware.last_cuda.value_or(next)) {
    hints.push_back(
        fmt::format("with driver {} or later, set cuda = \"{}\"", driver_for_cuda(next), next.to_string()));
  }
  for (const std::size_t index : stop.rejected) {
    const Build& build = *package.candidates[index].build;
    if (build.rejection->kind != Rejection::Kind::driver_too_old || !build.facts->cuda) continue;
    const std::string driver = driver_for_cuda(*build.facts->cuda);
    hints.push_back(
        fmt::format("if the machine's driver is {0} or later (see nvidia-smi), say so in gpu-stack.toml: "
                    "driver = \"{0}\"",
                    driver));
    break;
  }
  for (const Conflict::Edge& edge : stop.edges) {
    if (!stop.is_dead_end || !is_tie_to_torch(edge) || edge.dependency.need.source != Need::Source::added)
      continue;
    hints.push_back(
        fmt::format("{0} is compiled for one torch; take another release of it, or if you know that it "
                    "loads, add to gpu-stack.toml: assume-fit = {1}",
                    edge.from->project(), toml_strings({edge.from->project()})));
  }
  if (!stop.rejected.empty() || package.candidates.empty()) append(hints, suggest_indexes(package, universe));
  if (stop.is_dead_end) suggest_for_lack_of_files(stop, universe, hints);
  if (stop.is_dead_end && std::ranges::any_of(stop.edges, [](const auto& edge) {
        return edge.dependency.need.filter.has_code;
      })) {
    hints.push_back(fmt::format("if {} is used on other GPUs only, add to gpu-stack.toml: assume-fit = {}",
                                package.name, toml_strings({package.name})));
  }
  const Framework* framework = find_framework(package.name);
  const bool has_twin = framework != nullptr && !framework->twins.empty();
  if (package.is_known_gpu_package && !package.allows_cpu &&
      (stop.any_rejected(Rejection::Kind::no_gpu_build) ||
       (stop.is_dead_end && has_twin && !stop.rejected.empty()))) {
    hints.push_back(fmt::format("to run {} on the CPU, add to gpu-stack.toml: allow-cpu = {}", package.name,
                                toml_strings({package.name})));
  }
}

}  // namespace

std::optional<std::string> suggest_driver(const Package& package, const std::vector<std::size_t>& rejected,
                                          const Universe& universe) {
  for (const std::size_t index : rejected) {
    const Candidate& candidate = package.candidates[index];
    if (!candidate.is_rejected() || !candidate.build->facts) continue;
    for (Target target : universe.request().targets) {
      if (!find_misfit(*candidate.build->facts, target)) continue;
      for (const MajorMinor cuda : cuda_releases()) {
        target.driver_cuda = cuda;
        if (find_misfit(*candidate.build->facts, target)) continue;
        return fmt::format("driver {} or later runs {} {}; {}", driver_for_cuda(cuda),
                           package.project_of(candidate), candidate.version.to_string(),
                           target.driver.empty()
                               ? fmt::format("if {} has one, add to gpu-stack.toml: driver = \"{}\"",
                                             target.name, driver_for_cuda(cuda))
                               : fmt::format("upgrade it on {}, and correct `driver`", target.name));
      }
    }
  }
  return std::nullopt;
}

std::vector<std::string> advice_hints(const std::string& package) {
  const Advice& advice = advice_on(package);
  if (!advice.instead.empty()) return {advice.instead};
  if (advice.successor.empty()) return {};
  return {
      fmt::format("{0} has the same imports: require it instead, and if another package requires {1}, add to "
                  "gpu-stack.toml: overrides = {2}",
                  advice.successor, package, toml_strings({package + " ; sys_platform == 'never'"}))};
}

std::string how_to_accept_old(const Choice& choice) {
  return "to accept the old release, require " +
         double_quoted(choice.project() + "==" + choice.candidate().version.without_local().to_string());
}

std::vector<std::string> find_hints(const Explanation& explanation, Universe& universe) {
  std::vector<std::string> hints;
  for (const Explanation::Stop& stop : explanation.stops) {
    const auto extra = universe.request().gpu_extras.find(stop.package->name);
    if (extra == universe.request().gpu_extras.end()) continue;
    hints.push_back(fmt::format(
        "{} gets the GPU from its extra `{}`; to do without, add to gpu-stack.toml: allow-cpu = {}",
        extra->first, extra->second, toml_strings({extra->first})));
  }
  for (const bool dead_ends : {true, false}) {
    for (const Explanation::Stop& stop : explanation.stops) {
      try {
        if (stop.is_dead_end == dead_ends) suggest_for(stop, universe, hints);
      } catch (const Error& fault) {
        hints.push_back(fmt::format("the search for a build of {} that fits was cut short: {}",
                                    stop.package->name, fault.what()));
      }
    }
  }
  std::vector<std::string> distinct;
  for (const std::string& hint : hints) {
    if (!contains(distinct, hint)) distinct.push_back(hint);
  }
  return distinct;
}

}  // namespace gpustack
