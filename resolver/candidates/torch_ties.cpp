#include "resolver/candidates/torch_ties.h"

#include "base/text.h"
#include "resolver/candidates/signs.h"

namespace gpustack {
namespace {

/// The series that an extension's own requirement leaves it, whatever an override has made of that.
std::optional<MajorMinor> pinned_series(const Build& build, const Target& target) {
  const MarkerEnvironment environment = target.platform.marker_environment();
  for (const auto* requirements : {&build.metadata->requirements, &build.declared.requirements}) {
    for (const Requirement& requirement : *requirements) {
      if (requirement.name != torch_name() || !requirement.marker.evaluate(environment)) continue;
      if (const auto pin = requirement.specifiers.pinned()) return series_of(*pin);
      const std::string text = requirement.specifiers.to_string();
      if (text.starts_with("==") && text.ends_with(".*") && std::ranges::count(text, '.') > 1)
        return MajorMinor::parse(text.substr(2, text.size() - 4));
    }
  }
  return std::nullopt;
}

bool is_torch_overridden(const Request& request, const Metadata& metadata) {
  const auto overrides_it = [](const std::vector<Requirement>& overrides) {
    return find_by(overrides, &Requirement::name, torch_name()) != nullptr;
  };
  return overrides_it(request.overrides) ||
         std::ranges::any_of(request.scoped_rules, [&](const ScopedRule& rule) {
           return rule.package == metadata.name && overrides_it(rule.overrides);
         });
}

Need need_of_torch(std::optional<MajorMinor> series, BuildFilter filter = {}) {
  return {{.name = torch_name(),
           .specifiers = Specifiers::parse(series ? fmt::format("=={}.*", series->to_string()) : "")},
          Need::Source::added,
          std::move(filter)};
}

/// One with a library for each CUDA loads that of its torch, so torch must not be for a later major.
std::vector<Need> ties_by_alternatives(const Build& build, const Target& target) {
  if (!build.facts || build.facts->alternatives.empty() || !requires_torch(*build.metadata)) return {};
  const int newest = build.facts->alternatives.back().cuda.value_or(target.cuda).major;
  if (newest >= target.cuda.major) return {};
  return {need_of_torch(std::nullopt, {.cuda_major = newest})};
}

}  // namespace

bool is_torch_left_out(const Request& request, const Target& target) {
  if (request.excluded.contains(torch_name())) return true;
  return find_by(request.overrides, &Requirement::name, torch_name()) != nullptr &&
         std::ranges::none_of(request.overrides, [&](const Requirement& wish) {
           return wish.name == torch_name() && wish.marker.evaluate(target.platform.marker_environment());
         });
}

bool is_torch_extension(const Candidate& candidate, const Build& build) {
  if (parse_build_label(candidate.version.local()).torch) return true;
  if (!build.facts) return false;
  if (build.recipe && build.recipe->is_general) return build.facts->links_torch;
  const WheelFacts& facts = *build.facts;
  const Framework* framework = candidate.listing != nullptr ? candidate.listing->framework : nullptr;
  const bool links_torch = facts.links_torch || (framework != nullptr && framework->links_torch);
  // A library for the CPU that links torch is often a plug-in, which loads only where torch is.
  if (!facts.is_gpu_build) return links_torch && requires_torch(*build.metadata);
  // A table does not tell which libraries are linked.
  return links_torch || (!facts.needed_libraries && requires_torch(*build.metadata));
}

std::vector<Need> torch_ties(const Request& request, const Target& target, const Package& package,
                             const Candidate& candidate, const Build& build) {
  if (package.name == torch_name() || is_torch_left_out(request, target)) return {};
  if (!is_torch_extension(candidate, build))
    return request.assume_fit.covers(package.name) ? std::vector<Need>()
                                                   : ties_by_alternatives(build, target);
  std::vector<Need> ties;
  const BuildLabel label = parse_build_label(candidate.version.local());
  if (const auto cuda =
          candidate.cuda() ? candidate.cuda() : cuda_of_version_label(candidate.version.local())) {
    BuildFilter filter{.cuda_major = cuda->major};
    if (build.declared.insists_on_minor) filter.cuda_minor = cuda->minor;
    ties.push_back(need_of_torch(std::nullopt, filter));
  } else if (build.recipe) {
    ties.push_back(need_of_torch(std::nullopt));
  }
  if (request.assume_fit.covers(package.name) || build.recipe) return ties;

  if (const auto pinned = pinned_series(build, target)) {
    if (is_torch_overridden(request, *build.metadata)) ties.push_back(need_of_torch(pinned));
  } else if (label.torch && !label.is_for_an_image()) {
    ties.push_back(need_of_torch(label.torch));
  } else if (build.facts && !build.facts->torch_imports.empty() && request.kept_as(torch_name()) == nullptr) {
    ties.push_back(need_of_torch(
        std::nullopt,
        {.symbols = &build.facts->torch_imports,
         .importer = fmt::format("{} {} {}", package.name, candidate.version.to_string(), build.file.url)}));
  }
  return ties;
}

}  // namespace gpustack
