#include "resolver/candidates/needs.h"

#include "base/text.h"
#include "platforms/advice.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "platforms/package_rules.h"
#include "resolver/candidates/signs.h"
#include "resolver/candidates/torch_ties.h"

namespace gpustack {
namespace {

std::optional<Requirement> provider_for(const std::string& soname, const WheelFacts& facts,
                                        const Target& target) {
  return library_provider(soname,
                          cuda_major_of_library(soname).value_or(facts.cuda.value_or(target.cuda).major));
}

/// A name or an extra that promises one CUDA major gets it, though its family has others.
BuildFilter filter_for(const Requirement& requirement) {
  const Framework* framework = find_framework(requirement.name);
  if (framework == nullptr) return {};
  if (framework->cuda_major && framework->family != framework->name) return {.project = framework->name};
  for (const auto& [major, cuda_extra] : framework->cuda_extras) {
    for (const std::string& extra : requirement.extras) {
      // The same extra without a number brings the oldest major.
      const bool is_bare = extra + std::to_string(major) == cuda_extra;
      if (is_bare || extra.starts_with(cuda_extra)) return {.cuda_major = major};
    }
  }
  return {};
}

std::string with_cuda_major(const std::string& name, int major) {
  return fmt::format("{}-cu{}", without_cuda_major(name), major);
}

/// An sdist names the CUDA of whatever torch its metadata was made with, as transformer-engine-torch does in
/// "transformer-engine-cu13". A build for the target would name the target's.
void retarget_own_parts(const std::string& package, int cuda_major, std::vector<Need>& needs) {
  for (Need& need : needs) {
    std::string& name = need.requirement.name;
    if (cuda_major_in_name(name) <= cuda_major || !package.starts_with(without_cuda_major(name))) continue;
    name = with_cuda_major(name, cuda_major);
    need.source = Need::Source::added;
  }
}

/// Of a package's parts for one GPU each, those for other GPUs are spare, if every target has its own.
void spare_parts_for_other_gpus(const std::vector<Target>& targets, std::vector<Need>& needs) {
  const auto is_for = [](const Need& need, const Target& target) {
    const auto code = architecture_in_name(need.requirement.name);
    return code && machine_code_runs(*code, target.hardware.capability);
  };
  for (const Target& target : targets) {
    if (std::ranges::none_of(needs, [&](const Need& need) { return is_for(need, target); })) return;
  }
  // A part that only some targets can run is no fault for the others.
  for (Need& need : needs) {
    need.is_spare |=
        architecture_in_name(need.requirement.name) &&
        !std::ranges::all_of(targets, [&](const Target& target) { return is_for(need, target); });
  }
}

/// All the rules for a release in one. Those for its very version replace those for every version.
ScopedRule rule_for_release(const std::vector<ScopedRule>& rules, const Metadata& metadata) {
  ScopedRule exact;
  ScopedRule general;
  for (const ScopedRule& rule : rules) {
    if (rule.package != metadata.name || (rule.version && *rule.version != metadata.version)) continue;
    ScopedRule& merged = rule.version ? exact : general;
    append(merged.overrides, rule.overrides);
    merged.excluded.insert(rule.excluded.begin(), rule.excluded.end());
  }
  if (exact.overrides.empty()) exact.overrides = std::move(general.overrides);
  if (exact.excluded.empty()) exact.excluded = std::move(general.excluded);
  return exact;
}

}  // namespace

NeedFinder::NeedFinder(const Request& request, const Target& target)
    : request_(request), target_(target), environment_(target.platform.marker_environment()) {}

std::vector<Need> NeedFinder::of_user() const {
  std::vector<Need> needs;
  add_declared(request_.requirements, "", Need::Source::declared, needs);
  return needs;
}

std::vector<Need> NeedFinder::of_build(const Package& package, const Candidate& candidate, const Build& build,
                                       const std::string& extra) const {
  std::vector<Need> needs;
  add_published(*build.metadata, extra, needs);
  for (Need& need : needs) {
    const std::string& name = need.requirement.name;
    if (cuda_major_in_name(name) <= target_.cuda.major || is_cuda_library_package(name)) continue;
    const std::string like = with_cuda_major(name, target_.cuda.major);
    need.is_spare = std::ranges::any_of(build.metadata->requirements, [&](const Requirement& other) {
      return other.name == like && other.marker.evaluate(environment_, extra);
    });
  }
  spare_parts_for_other_gpus(request_.targets, needs);
  if (!extra.empty() || package.of_base() != nullptr) return needs;
  if (!build.file.name.empty() && !build.file.is_wheel())
    retarget_own_parts(package.name, target_.cuda.major, needs);
  add_gpu_needs(package, candidate, build, needs);
  append(needs, torch_ties(request_, target_, package, candidate, build));
  return needs;
}

void NeedFinder::add_declared(const std::vector<Requirement>& requirements, const std::string& extra,
                              Need::Source source, std::vector<Need>& needs) const {
  for (const Requirement& requirement : requirements) {
    if (request_.excluded.contains(requirement.name)) continue;
    if (find_by(request_.overrides, &Requirement::name, requirement.name) == nullptr) {
      if (requirement.marker.evaluate(environment_, extra) &&
          (extra.empty() || !requirement.marker.evaluate(environment_)))
        add(requirement, source, needs);
      continue;
    }
    // uv's overrides keep nothing of the marker that they replace but its extras. The manifest's keep it all.
    const bool keeps_marker = request_.marker_keeping_overrides.contains(requirement.name);
    const auto holds_with = [&](const std::string& chosen) {
      return keeps_marker ? requirement.marker.evaluate(environment_, chosen)
                          : requirement.marker.may_hold({{"extra", chosen}});
    };
    if (!holds_with(extra) || (!extra.empty() && holds_with(""))) continue;
    for (const Requirement& replacement : request_.overrides) {
      if (replacement.name == requirement.name && replacement.marker.evaluate(environment_))
        add(replacement, source, needs);
    }
  }
}

void NeedFinder::add_published(const Metadata& metadata, const std::string& extra,
                               std::vector<Need>& needs) const {
  const ScopedRule rule = rule_for_release(request_.scoped_rules, metadata);
  if (rule.overrides.empty() && rule.excluded.empty()) {
    return add_declared(metadata.requirements, extra, Need::Source::declared, needs);
  }
  std::vector<Requirement> kept = metadata.requirements;
  std::erase_if(kept,
                [&](const Requirement& requirement) { return rule.excluded.contains(requirement.name); });
  const std::vector<Requirement> declared = kept;
  for (const Requirement& replacement : rule.overrides) {
    const auto is_replaced = [&](const Requirement& requirement) {
      return requirement.name == replacement.name;
    };
    std::erase_if(kept, is_replaced);
    // It goes where the requirement that it replaces was, and is added if there was none.
    bool applies = extra.empty() && !rule.excluded.contains(replacement.name) &&
                   std::ranges::none_of(declared, [&](const Requirement& old) {
                     return is_replaced(old) && !old.marker.extras().empty();
                   });
    for (const Requirement& old : declared)
      applies |= is_replaced(old) && contains(old.marker.extras(), extra);
    if (applies && replacement.marker.evaluate(environment_, extra) &&
        !request_.excluded.contains(replacement.name)) {
      add(replacement, Need::Source::declared, needs);
    }
  }
  add_declared(kept, extra, Need::Source::declared, needs);
}

void NeedFinder::add(Requirement requirement, Need::Source source, std::vector<Need>& needs) const {
  requirement.marker = {};
  if (request_.base_outweighs(requirement)) requirement.specifiers = {};
  const DirectPackage* kept = request_.kept_as(requirement.name);
  // A library that the base covers needs no word to uv.
  if (kept != nullptr && source == Need::Source::added && is_cuda_library_package(requirement.name) &&
      requirement.specifiers.contains(kept->metadata.version) &&
      (requirement.extras.empty() || kept->metadata.requirements.empty()))
    return;
  const auto pin = target_.platform.cpu == "aarch64" ? requirement.specifiers.pinned() : std::nullopt;
  const auto library = pin ? cuda_library_package(requirement.name, *pin) : std::nullopt;
  if (library && library->corrected_release && kept == nullptr && source == Need::Source::declared) {
    // Widened rather than replaced, as a mirror or `exclude-newer` may not offer the correction.
    requirement.specifiers = Specifiers::parse(
        fmt::format(">={},<={}", pin->to_string(), library->corrected_release->to_string()));
    source = Need::Source::widened;
  }
  BuildFilter filter = filter_for(requirement);
  needs.push_back({std::move(requirement), source, std::move(filter)});
}

void NeedFinder::add_gpu_needs(const Package& package, const Candidate& candidate, const Build& build,
                               std::vector<Need>& needs) const {
  const std::vector<Requirement>& declared = build.metadata->requirements;
  const Listing* listing = candidate.listing;
  if (listing != nullptr && !listing->cuda_extra.empty())
    add_declared(declared, listing->cuda_extra, Need::Source::added, needs);
  add_declared(build.declared.requirements, "", Need::Source::added, needs);
  const Advice& advice = advice_on(package.name);
  if (!advice.needs_extra.empty()) {
    add_declared(declared, replace_all(advice.needs_extra, "{cuda}", std::to_string(target_.cuda.major)),
                 Need::Source::added, needs);
  }
  if (const std::string& partner =
          request_.with_kernels.contains(package.name) ? advice.kernels_in : advice.same_version_as;
      !partner.empty() && !request_.excluded.contains(partner)) {
    add({.name = partner,
         .specifiers = Specifiers::parse("==" + candidate.version.without_local().to_string())},
        Need::Source::added, needs);
  }
  if (build.compiles_at_run_time && package.is_listed && !package.allows_cpu &&
      has_toolkit_wheels(target_.cuda) && !(target_.base && target_.base->toolkit)) {
    Requirement toolkit = toolkit_requirement();
    toolkit.specifiers = Specifiers::parse(fmt::format("=={}.*", target_.cuda.major));
    if (!request_.excluded.contains(toolkit.name)) add(toolkit, Need::Source::added, needs);
  }
  if (candidate.is_cpu_build()) return;

  // The table's list of what it opens by name is for releases whose own extras do not tell.
  std::vector<std::string> covered;
  if (listing != nullptr && listing->framework != nullptr && !listing->framework->extras.empty() &&
      !build.declared.has_broken_extras) {
    for (const std::string& extra : listing->framework->extras)
      add_declared(declared, extra, Need::Source::added, needs);
    if (names_cuda_library(*build.metadata) && candidate.cuda())
      covered = package_rules(listing->project, candidate.version).opens[candidate.cuda()->major];
  }
  if (!build.facts) return;
  const WheelFacts& facts = *build.facts;
  // A base's torch loads its own first, even from where no other package would find them.
  const DirectPackage* torch = facts.links_torch ? request_.kept_as(torch_name()) : nullptr;
  if (torch != nullptr && torch->of_base->facts)
    append(covered, torch->of_base->facts->needed_libraries.value_or(std::vector<std::string>()));
  for (const std::string& soname : facts.needed_libraries.value_or(std::vector<std::string>())) {
    const auto provider = provider_for(soname, facts, target_);
    if (provider && !contains(covered, soname) && !request_.excluded.contains(provider->name))
      add(*provider, Need::Source::added, needs);
  }
}

std::vector<std::string> system_libraries(const WheelFacts& facts, const Target& target) {
  std::vector<std::string> sonames = facts.needed_libraries.value_or(std::vector<std::string>());
  std::erase_if(sonames,
                [&](const std::string& soname) { return provider_for(soname, facts, target).has_value(); });
  return sonames;
}

}  // namespace gpustack
