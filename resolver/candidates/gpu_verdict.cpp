#include "resolver/candidates/gpu_verdict.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "resolver/candidates/torch_ties.h"

namespace gpustack {
namespace {

/// For a wheel with no binary to read: what its place and its requirements say.
std::optional<WheelFacts> facts_from_metadata(const Candidate& candidate, const Metadata& metadata,
                                              const Target& target) {
  WheelFacts facts{
      .evidence = Evidence::declared, .is_gpu_build = true, .needed_libraries = std::vector<std::string>()};
  facts.cuda = variant_cuda(candidate.version.local());
  if (!facts.cuda && candidate.listing != nullptr) facts.cuda = variant_cuda(candidate.listing->variant);
  if (facts.cuda) return facts;
  const MarkerEnvironment environment = target.platform.marker_environment();
  bool has_libraries = false;
  for (const Requirement& requirement : metadata.requirements) {
    const std::vector<std::string> extras = requirement.marker.extras();
    if (!requirement.marker.evaluate(environment, extras.empty() ? "" : extras.front())) continue;
    const auto pin = requirement.specifiers.pinned();
    const auto library = cuda_library_package(requirement.name, pin.value_or(Version()));
    has_libraries = has_libraries || library;
    if (library && pin && library->toolkit && !facts.cuda) facts.cuda = library->toolkit;
  }
  return has_libraries ? std::optional(facts) : std::nullopt;
}

Rejection::Kind kind_of(const Misfit& misfit) {
  switch (misfit.kind) {
    case Misfit::Kind::cpu_build:
      return Rejection::Kind::no_gpu_build;
    case Misfit::Kind::cuda_too_new:
      return Rejection::Kind::cuda_too_new;
    case Misfit::Kind::ptx_too_new:
    case Misfit::Kind::driver_too_old:
      return Rejection::Kind::driver_too_old;
    case Misfit::Kind::no_code:
      return Rejection::Kind::no_code;
    default:
      return Rejection::Kind::misfit;
  }
}

void adopt_recipe(std::shared_ptr<const RecipeOffer> recipe, Build& build) {
  build.facts = recipe->facts;
  if (!recipe->obstacle.empty())
    build.rejection = Rejection{Rejection::Kind::misfit, "cannot be built: " + recipe->obstacle};
  build.recipe = std::move(recipe);
}

/// torch is by far the largest, and pins every library that it loads.
bool is_told_by_a_quick_read(const Package& package, const Build& build) {
  return package.name == torch_name() && names_cuda_library(*build.metadata);
}

bool has_nightlies(const Package& package) {
  return std::ranges::any_of(package.listings, [](const Listing& listing) {
    return listing.is_nightly && listing.page->versions().front().is_development();
  });
}

}  // namespace

Rejection rejection_of_placeholder() {
  return {Rejection::Kind::placeholder, "is a placeholder for a wheel that its maker publishes elsewhere"};
}

bool has_kernels_elsewhere(const Package& package, const Build& build) {
  if (!build.facts || build.metadata == nullptr) return false;
  const auto is_special = [](const Architecture& code) { return code.suffix == 'a'; };
  const auto is_own_part = [&](const Requirement& requirement) {
    return split(requirement.name, '-').front() == split(package.name, '-').front() &&
           requirement.specifiers.pinned() == build.metadata->version && requirement.marker.extras().empty();
  };
  return std::ranges::all_of(build.facts->general.sass, is_special) &&
         std::ranges::all_of(build.facts->general.ptx, is_special) &&
         std::ranges::any_of(build.metadata->requirements, is_own_part);
}

void GpuJudge::judge_unread(const Package& package, const Candidate& candidate, Build& build) const {
  if (package.of_base() != nullptr) return judge_kept(package, build);
  if (package.is_cuda_library) {
    build.rejection = check_library(package, candidate, build);
    return;
  }
  if (candidate.form == Candidate::Form::recipe) {
    adopt_recipe(package.recipe, build);
    return;
  }
  build.rejection = check_listing(package, candidate);
  if (build.rejection || build.file.name.empty() ||
      (candidate.listing != nullptr && candidate.listing->is_twin))
    return;
  if (!build.file.is_wheel()) {
    if (package.is_known_gpu_package && !package.allows_cpu && !assumes_fit(package)) {
      build.rejection =
          build.near_miss.value_or(Rejection{.reason = "has no wheel for this machine, only source"});
      build.rejection->kind = Rejection::Kind::no_gpu_build;
    }
    return;
  }

  const std::string label = candidate.version.local();
  // The tables are of the usual builds, and a fall-back may have the same version.
  if (package.releases && !candidate.is_fall_back()) {
    const std::string variant = variant_cuda(label)            ? label
                                : candidate.listing != nullptr ? candidate.listing->variant
                                                               : "";
    build.declared = package.releases->find(candidate.version, target_.platform.cpu, variant);
  }
  if (build.file.is_platform_wheel()) {
    const WheelFacts* shipped = catalog_.shipped_facts(build.file);
    build.facts = shipped != nullptr ? *shipped : build.declared.facts;
    if (package.is_known_gpu_package && is_variant_without_cuda(label))
      build.facts = WheelFacts{.evidence = Evidence::declared};
  }
  if (build.facts) return judge_facts(package, build);
  build.rejection = check_label(package, candidate);
}

void GpuJudge::judge_kept(const Package& package, Build& build) const {
  build.facts = package.of_base()->facts;
  if (build.facts) judge_facts(package, build);
  // It was found beside its own glibc, and may bring compatibility libraries for the driver.
  if (build.rejection && build.rejection->kind != Rejection::Kind::no_gpu_build &&
      build.rejection->kind != Rejection::Kind::no_code)
    build.rejection.reset();
}

void GpuJudge::judge_source(const Package& package, const Candidate& candidate, SourceSurvey survey,
                            Build& build) const {
  if (survey.is_placeholder && !assumes_fit(package) && package.direct == nullptr) {
    build.rejection = rejection_of_placeholder();
    build.survey = std::move(survey);
    return;
  }
  const bool is_own_recipe = candidate.form == Candidate::Form::recipe;
  if (is_own_recipe && !package.recipe->is_general) return;
  build.compiles_at_run_time = survey.compiles_at_run_time && !survey.also_compiles_ahead;
  build.survey = std::move(survey);
  if (is_own_recipe || takes_general_recipe(package, *build.survey))
    adopt_recipe(std::make_shared<const RecipeOffer>(request_.recipe_offer(package.name, build.survey)),
                 build);
}

bool GpuJudge::takes_general_recipe(const Package& package, const SourceSurvey& survey) const {
  if (!survey.calls_for_recipe() || package.allows_cpu || assumes_fit(package) || package.is_cuda_library ||
      package.name == torch_name() || request_.bans_building(package.name) ||
      (package.direct != nullptr && package.direct->is_left_to_uv))
    return false;
  // Only the user knows what to build against a torch that is not for the GPU, or not in the lock.
  return !survey.uses_torch ||
         !(request_.allow_cpu.covers(torch_name()) || is_torch_left_out(request_, target_));
}

Reads GpuJudge::reads_of(const Package& package, const Candidate& candidate, const Build& build,
                         bool is_beside_gpu) const {
  if (build.recipe)
    return {.source = build.recipe->is_general && !build.survey && candidate.listing != nullptr};
  if (package.is_cuda_library || build.file.name.empty() || candidate.is_cpu_build()) return {};
  if (build.facts) {
    const bool lacks_symbols = build.facts->evidence != Evidence::inspected || wants_full_read(*build.facts);
    return {.binaries = request_.inspect || (lacks_symbols && owes_symbols(package, candidate, build))};
  }
  if (assumes_fit(package)) return {};
  if (package.is_known_gpu_package) return {.binaries = build.file.is_platform_wheel()};
  return worth_reading(request_, package, candidate, build, is_beside_gpu);
}

bool GpuJudge::must_read(const Package& package, const Candidate& candidate, const Build& build,
                         bool is_beside_gpu) const {
  return reads_of(package, candidate, build, is_beside_gpu).any() || owes_symbols(package, candidate, build);
}

bool GpuJudge::owes_symbols(const Package& package, const Candidate& candidate, const Build& build) const {
  return build.facts && build.file.is_platform_wheel() && !assumes_fit(package) &&
         request_.kept_as(torch_name()) != nullptr && is_torch_extension(candidate, build);
}

std::vector<WheelRead> GpuJudge::first_reads(const Package& package, const Candidate& candidate,
                                             const Build& build, bool is_beside_gpu) const {
  Reads reads = reads_of(package, candidate, build, is_beside_gpu);
  std::vector<WheelRead> first;
  if (reads.binaries) {
    WheelQuestion question{.depth = first_read_depth(package.name, build.file.size)};
    if (question.depth != ReadDepth::full && !is_told_by_a_quick_read(package, build))
      question.goes_on_for = request_.targets;
    first.push_back({build.file, std::move(question)});
  }
  if ((reads.kernels || reads.emptiness) && build.file.is_wheel() && !build.facts)
    first.push_back({build.file, {WheelQuestion::Kind::members}});
  if (reads.x86_wheel && !reads.binaries && !package.allows_cpu)
    first.push_back({std::move(*reads.x86_wheel), {.depth = ReadDepth::glance}});
  return first;
}

void GpuJudge::read_and_judge(const Package& package, const Candidate& candidate, Build& build,
                              bool is_beside_gpu) const {
  const Reads reads = reads_of(package, candidate, build, is_beside_gpu);
  if (reads.binaries) read_binaries(package, candidate, build);
  if (reads.source) judge_source(package, candidate, catalog_.survey_source(build.file), build);
  if (!build.rejection && owes_symbols(package, candidate, build)) {
    if (const auto lacking = target_.base->lacking_symbols(*build.facts); !lacking.empty()) {
      build.rejection =
          Rejection{Rejection::Kind::other_torch, fmt::format("is built for another {}: the base's lacks {}",
                                                              torch_name(), symbols_in_words(lacking))};
    }
  }
  if (build.rejection || build.recipe || (build.facts && build.facts->is_gpu_build)) return;
  if (build.survey) {
    build.is_empty = reads.emptiness && build.survey->is_empty;
  } else if (reads.kernels || reads.emptiness) {
    const FileSurvey survey = catalog_.survey(build.file);
    build.compiles_at_run_time =
        compiles_its_sources(reads.kernels, survey, build.facts && build.facts->links_torch);
    build.is_empty = reads.emptiness && survey.is_empty;
  }
  if (!reads.x86_wheel || package.allows_cpu || build.compiles_at_run_time) return;
  try {
    if (catalog_.read_facts(*reads.x86_wheel, ReadDepth::glance).is_gpu_build)
      build.on_x86 = Build::OnX86::gpu_build;
  } catch (const Error&) {
    // It changes no choice, and the lock has no need of that file.
    build.on_x86 = Build::OnX86::unreadable;
  }
}

void GpuJudge::read_binaries(const Package& package, const Candidate& candidate, Build& build) const {
  const std::optional<WheelFacts> known = std::exchange(
      build.facts, catalog_.read_facts(build.file, first_read_depth(package.name, build.file.size)));
  WheelFacts& facts = *build.facts;
  if (!facts.is_gpu_build && facts.cpu.empty() && !facts.calls_itself_cpu_build &&
      package.is_known_gpu_package)
    facts = facts_from_metadata(candidate, *build.metadata, target_).value_or(facts);
  if (known && !facts.needed_libraries) facts.needed_libraries = known->needed_libraries;
  judge_facts(package, build);
  // For reading ahead, `goes_on` in wheels/facts_store.cpp foretells this.
  if (build.rejection || is_told_by_a_quick_read(package, build) || !wants_full_read(facts)) return;
  facts = catalog_.read_facts(build.file, ReadDepth::full);
  judge_facts(package, build);
}

void GpuJudge::judge_facts(const Package& package, Build& build) const {
  build.rejection = check_facts(package, *build.facts);
  build.lacks_code.reset();
  if (!build.rejection || build.rejection->kind != Rejection::Kind::no_code || package.is_known_gpu_package)
    return;
  if (has_kernels_elsewhere(package, build) ||
      find_by(request_.requirements, &Requirement::name, package.name) == nullptr)
    build.lacks_code = std::exchange(build.rejection, std::nullopt);
}

std::optional<Rejection> GpuJudge::check_label(const Package& package, const Candidate& candidate) const {
  const BuildLabel label = parse_build_label(candidate.version.local());
  if (assumes_fit(package)) return std::nullopt;
  if (label.is_for_an_image() && target_.base && label.torch != target_.base->image()) {
    return Rejection{Rejection::Kind::other_torch,
                     fmt::format("is built for NVIDIA's image {}.{:02}, which the base is not",
                                 label.torch->major, label.torch->minor)};
  }
  if (label.is_for_an_image() && !request_.direct.contains(torch_name()))
    return Rejection{Rejection::Kind::misfit, "is built for the torch of one of NVIDIA's container images"};
  return label.cuda ? check_cuda_major(label.cuda->cuda.major) : std::nullopt;
}

std::optional<Rejection> GpuJudge::check_listing(const Package& package, const Candidate& candidate) const {
  const Listing* listing = candidate.listing;
  if (listing == nullptr) return std::nullopt;
  // A stable release's requirements may admit a nightly torch that its binaries cannot load.
  if (target_.nightly && package.per_cuda_minor && !listing->is_nightly &&
      (package.name == torch_name() || has_nightlies(package))) {
    return Rejection{Rejection::Kind::not_nightly, "is not a nightly"};
  }
  const auto major = listing->cuda_major ? listing->cuda_major : cuda_major_in_name(listing->project);
  return major && !assumes_fit(package) ? check_cuda_major(*major) : std::nullopt;
}

std::optional<Rejection> GpuJudge::check_library(const Package& package, const Candidate& candidate,
                                                 const Build& build) const {
  const auto library = cuda_library_package(package.name, candidate.version);
  if (!library || candidate.form == Candidate::Form::direct || assumes_fit(package)) return std::nullopt;
  if (library->is_placeholder || !build.file.is_wheel()) {
    return Rejection{Rejection::Kind::no_file, "is a placeholder, with no library for this machine"};
  }
  for (const auto& [name, other] : request_.direct) {
    const auto kept =
        other.of_base != nullptr ? cuda_library_package(name, other.metadata.version) : std::nullopt;
    if (kept && !kept->file_group.empty() && kept->file_group == library->file_group)
      return Rejection{Rejection::Kind::misfit, fmt::format("has the same libraries as the base's {}", name)};
  }
  return library->cuda_major ? check_cuda_major(*library->cuda_major) : std::nullopt;
}

std::optional<Rejection> GpuJudge::check_facts(const Package& package, const WheelFacts& facts) const {
  if (assumes_fit(package) || (!facts.is_gpu_build && (package.allows_cpu || !package.is_known_gpu_package)))
    return std::nullopt;
  for (const Target& target : request_.targets) {
    if (auto misfit = find_misfit(facts, target)) {
      return Rejection{kind_of(*misfit), std::move(misfit->reason),
                       misfit->kind == Misfit::Kind::glibc_too_new ? facts.glibc : std::nullopt};
    }
  }
  return std::nullopt;
}

std::optional<Rejection> GpuJudge::check_cuda_major(int major) const {
  if (major <= target_.cuda.major) return std::nullopt;
  return Rejection{Rejection::Kind::cuda_too_new, fmt::format("is for CUDA {}, newer than the target's {}",
                                                              major, target_.cuda.to_string())};
}

bool GpuJudge::assumes_fit(const Package& package) const {
  return package.is_spare || request_.assume_fit.covers(package.name);
}

}  // namespace gpustack
