#include "resolver/candidates/gpu_verdict.h"

#include <algorithm>

#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"

namespace gpustack {
namespace {

bool is_platform_wheel(const PublishedFile& file) {
  return file.is_wheel() && !file.name.ends_with("-any.whl");
}

/// Extras count, as that is where many GPU packages name their libraries.
bool names_cuda_library(const Metadata& metadata) {
  return std::ranges::any_of(metadata.requirements, [](const Requirement& requirement) {
    return is_cuda_library_package(requirement.name);
  });
}

/// Extras do not count, as many CPU packages can be used with torch.
bool requires_torch(const Metadata& metadata) {
  return std::ranges::any_of(metadata.requirements, [](const Requirement& requirement) {
    return requirement.name == torch_name() && requirement.marker.extras().empty();
  });
}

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

bool has_nightlies(const Package& package) {
  return std::ranges::any_of(package.listings, [](const Listing& listing) {
    return listing.is_nightly && listing.page->versions().front().is_development();
  });
}

}  // namespace

void GpuJudge::judge_unread(const Package& package, const Candidate& candidate, Build& build) const {
  if (package.is_cuda_library) {
    build.rejection = check_library(package, candidate, build);
    return;
  }
  if (candidate.form == Candidate::Form::recipe) {
    build.facts = package.recipe->facts;
    if (!package.recipe->obstacle.empty()) {
      build.rejection = Rejection{Rejection::Kind::misfit, "cannot be built: " + package.recipe->obstacle};
    }
    return;
  }
  build.rejection = check_listing(package, candidate);
  if (build.rejection || build.file.name.empty() ||
      (candidate.listing != nullptr && candidate.listing->is_twin))
    return;
  if (!build.file.is_wheel()) {
    if (package.is_known_gpu_package && !package.allows_cpu && !assumes_fit(package)) {
      build.rejection =
          Rejection{Rejection::Kind::no_gpu_build, "has no wheel for this machine, only source"};
    }
    return;
  }

  const std::string label = candidate.version.local();
  if (package.releases) {
    const std::string variant = variant_cuda(label)            ? label
                                : candidate.listing != nullptr ? candidate.listing->variant
                                                               : "";
    build.declared = package.releases->find(candidate.version, target_.platform.cpu, variant);
  }
  if (!is_platform_wheel(build.file)) return;
  const WheelFacts* shipped = catalog_.shipped_facts(build.file);
  build.facts = shipped != nullptr ? *shipped : build.declared.facts;
  if (package.is_known_gpu_package && is_variant_without_cuda(label)) {
    build.facts = WheelFacts{.evidence = Evidence::declared};
  }
  if (build.facts) build.rejection = check_facts(package, *build.facts);
}

bool GpuJudge::must_read(const Package& package, const Build& build) const {
  if (!is_platform_wheel(build.file) || package.is_cuda_library) return false;
  if (build.facts) return request_.inspect;
  if (assumes_fit(package)) return false;
  return package.is_known_gpu_package || requires_torch(*build.metadata) ||
         names_cuda_library(*build.metadata);
}

void GpuJudge::read_and_judge(const Package& package, const Candidate& candidate, Build& build) const {
  WheelFacts facts = catalog_.read_facts(build.file, ReadDepth::quick);
  if (build.facts) facts.needed_libraries = build.facts->needed_libraries;
  if (!facts.is_gpu_build && facts.cpu.empty() && package.is_known_gpu_package) {
    facts = facts_from_metadata(candidate, *build.metadata, target_).value_or(facts);
  }
  build.rejection = check_facts(package, facts);
  // Torch and NVIDIA's packages bring the libraries that a wheel which requires them was built against.
  const bool declares_libraries = names_cuda_library(*build.metadata) && !build.declared.has_broken_extras;
  if (!build.rejection && facts.is_gpu_build && !facts.needed_libraries && !declares_libraries &&
      !requires_torch(*build.metadata)) {
    facts.needed_libraries = catalog_.read_facts(build.file, ReadDepth::full).needed_libraries;
  }
  build.facts = std::move(facts);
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
  return library->cuda_major ? check_cuda_major(*library->cuda_major) : std::nullopt;
}

std::optional<Rejection> GpuJudge::check_facts(const Package& package, const WheelFacts& facts) const {
  if (assumes_fit(package) || (!facts.is_gpu_build && (package.allows_cpu || !package.is_known_gpu_package)))
    return std::nullopt;
  for (const Target& target : request_.targets) {
    if (auto misfit = find_misfit(facts, target)) {
      const auto kind = misfit->kind == Misfit::Kind::cpu_build      ? Rejection::Kind::no_gpu_build
                        : misfit->kind == Misfit::Kind::cuda_too_new ? Rejection::Kind::cuda_too_new
                        : misfit->kind == Misfit::Kind::ptx_too_new  ? Rejection::Kind::driver_too_old
                                                                     : Rejection::Kind::misfit;
      return Rejection{kind, std::move(misfit->reason)};
    }
  }
  return std::nullopt;
}

std::optional<Rejection> GpuJudge::check_cuda_major(int major) const {
  if (major <= target_.cuda.major) return std::nullopt;
  return Rejection{Rejection::Kind::cuda_too_new, fmt::format("is for CUDA {}, newer than the target's {}",
                                                              major, target_.cuda.to_string())};
}

bool GpuJudge::assumes_fit(const Package& package) const { return request_.assume_fit.covers(package.name); }

}  // namespace gpustack
