// The `hint:` lines that are not tried first: those that need more than the manifest, and those under notes.

#include "resolver/report/hints.h"

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/advice.h"
#include "platforms/fit.h"
#include "resolver/report/base_report.h"
#include "resolver/report/index_hints.h"

namespace gpustack {
namespace {

std::optional<std::string> suggest_spelling(const std::string& name) {
  std::vector<std::string> names;
  for (const Framework& framework : known_frameworks()) {
    names.push_back(framework.name);
    append(names, framework.short_names);
  }
  const auto nearest = nearest_spelling(name, names);
  return nearest ? std::optional(fmt::format("did you mean `{}`?", *nearest)) : std::nullopt;
}

std::vector<std::string> suggest_for_lack_of_files(const Explanation::Stop& stop, const Target& target) {
  const Package& package = *stop.package;
  if (!stop.is_dead_end || package.is_known_gpu_package || stop.rejected.empty()) return {};
  std::vector<std::string> hints = advice_hints(package.name);
  if (package.newest_placeholder) {
    hints.push_back(
        "not tried, as it would run the placeholder, whose download no hash covers: assume-fit = " +
        toml_strings({package.name}));
  } else if (hints.empty() && stop.any_rejected(Rejection::Kind::other_platform) &&
             !stop.any_rejected(Rejection::Kind::no_file) && !package.has_facts) {
    hints.push_back(
        fmt::format("if its source builds on {}, give {} a git source under [tool.uv.sources], or a recipe",
                    target.platform.cpu, package.name));
  }
  return hints;
}

}  // namespace

std::vector<std::string> find_untried_hints(const Explanation::Stop& stop, const Universe& universe) {
  const Package& package = *stop.package;
  std::vector<std::string> hints = suggest_for_base(stop, universe);
  if (package.candidates.empty() && !package.is_known_gpu_package && !stop.edges.front().from) {
    if (const auto hint = suggest_spelling(package.name)) hints.push_back(*hint);
  }
  if (!stop.rejected.empty() || package.candidates.empty()) append(hints, suggest_indexes(package, universe));
  append(hints, suggest_for_lack_of_files(stop, universe.target()));
  return hints;
}

std::optional<DriverNeed> find_driver_need(const Package& package, const std::vector<std::size_t>& rejected,
                                           const Universe& universe) {
  for (const std::size_t index : rejected) {
    const Candidate& candidate = package.candidates[index];
    if (!candidate.is_rejected() || !candidate.build->facts) continue;
    for (const Target& target : universe.request().targets) {
      if (!find_misfit(*candidate.build->facts, target)) continue;
      Target upgraded = target;
      for (const MajorMinor cuda : cuda_releases()) {
        upgraded.driver_cuda = cuda;
        if (!find_misfit(*candidate.build->facts, upgraded)) return DriverNeed{&candidate, &target, cuda};
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> suggest_driver(const Package& package, const std::vector<std::size_t>& rejected,
                                          const Universe& universe) {
  const std::optional<DriverNeed> need = find_driver_need(package, rejected, universe);
  if (!need) return std::nullopt;
  const std::string driver = driver_for_cuda(need->cuda);
  return fmt::format(
      "driver {} or later runs {} {}; {}", driver, package.project_of(*need->candidate),
      need->candidate->version.to_string(),
      need->target->driver.empty()
          ? fmt::format("if {} has one, add to gpu-stack.toml: driver = \"{}\"", need->target->name, driver)
          : fmt::format("upgrade it on {}, and correct `driver`", need->target->name));
}

std::vector<std::string> advice_hints(const std::string& package) {
  const Advice& advice = advice_on(package);
  if (!advice.instead.empty()) return {advice.instead};
  if (advice.successor.empty()) return {};
  return {fmt::format("{} has the same imports, so require it, and leave {} out", advice.successor, package)};
}

}  // namespace gpustack
