#include "resolver/candidates/examiner.h"

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "resolver/candidates/ranking.h"

namespace gpustack {
namespace {

Target weakest_target(const std::vector<Target>& targets) {
  Target weakest = targets.front();
  for (const Target& target : targets) {
    weakest.cuda = std::min(weakest.cuda, target.cuda);
    weakest.cuda_is_explicit |= target.cuda_is_explicit;
    weakest.platform.glibc = std::min(weakest.platform.glibc, target.platform.glibc);
  }
  return weakest;
}

const std::optional<std::vector<Requirement>>& recipe_requirements(const Package& package,
                                                                   const Candidate& candidate) {
  const RecipeOffer& recipe = *package.recipe;
  const bool has_own = candidate.listing == nullptr && recipe.releases[candidate.release].requirements;
  return has_own ? recipe.releases[candidate.release].requirements : recipe.requirements;
}

/// Its requirements are those of an sdist, and no wheel of the release tells them.
bool has_only_sdist(const Package& package, const Candidate& candidate, const Build& build) {
  if (candidate.form == Candidate::Form::recipe)
    return candidate.listing != nullptr && !recipe_requirements(package, candidate);
  return candidate.form == Candidate::Form::published && !build.file.is_wheel() && !build.sibling_wheel;
}

}  // namespace

Examiner::Examiner(const Request& request, Catalog& catalog)
    : request_(request),
      catalog_(catalog),
      target_(weakest_target(request.targets)),
      files_(request, target_),
      judge_(request, target_, catalog),
      needs_(request, target_) {}

void Examiner::introduce(Package& package) const {
  const auto note_preference = [&](const std::string& name) {
    const auto found = request_.preferences.find(name);
    if (found != request_.preferences.end() && package.preference == nullptr)
      package.preference = &found->second;
  };
  if (const auto direct = request_.direct.find(package.name); direct != request_.direct.end()) {
    package.direct = &direct->second;
  }
  note_preference(package.name);
  for (const Framework& framework : known_frameworks()) {
    if (framework.family != package.name) continue;
    package.is_known_gpu_package = true;
    package.per_cuda_minor = framework.per_cuda_minor;
    note_preference(framework.name);
    for (const std::string& twin : framework.twins) note_preference(twin);
  }
  package.is_listed = request_.listed.covers(package.name);
  if (package.direct == nullptr && contains(request_.recipe_packages, package.name)) {
    RecipeOffer offer = request_.recipe_offer(package.name, std::nullopt);
    if (!offer.is_optional || package.is_listed) {
      package.recipe = std::make_shared<const RecipeOffer>(std::move(offer));
      package.is_known_gpu_package = true;
    }
  }
  package.is_cuda_library = is_cuda_library_package(package.name);
  package.allows_cpu = request_.allow_cpu.covers(package.name);
  if (package.is_known_gpu_package) package.releases.emplace(package.name);
}

bool Examiner::open(Package& package, PageFailure& failure) {
  if (package.is_open) return true;
  if (!gather_candidates(package, request_, target_, catalog_, failure)) return false;
  package.is_open = true;
  rank_candidates(package, request_, target_);
  // Settling the likely choice now spares the prefetcher a stack for the wrong CUDA.
  while (package.is_known_gpu_package) {
    const std::optional<std::size_t> best = package.best();
    if (!best || package.candidates[*best].build) break;
    Candidate& candidate = package.candidates[*best];
    candidate.build = choose_file(package, candidate);
    if (!candidate.is_rejected()) rank_candidates(package, request_, target_);
  }
  return true;
}

std::unique_ptr<Build> Examiner::choose_file(const Package& package, const Candidate& candidate) {
  auto build = std::make_unique<Build>();
  if (package.direct != nullptr && package.direct->wheel) build->file = *package.direct->wheel;
  files_.choose(package, candidate, *build);
  if (candidate.version <= package.newest_placeholder && !build->rejection && !build->file.is_wheel())
    build->rejection = rejection_of_placeholder();
  if (!build->rejection) judge_.judge_unread(package, candidate, *build);
  fall_back_to_pure_wheel(package, candidate, *build);
  return build;
}

Answer<Metadata> Examiner::ask_metadata(const Package& package, const Candidate& candidate,
                                        const Build& build) const {
  static const Metadata none;
  if (package.direct != nullptr) return {&package.direct->metadata};
  if (candidate.form == Candidate::Form::recipe) {
    if (candidate.listing == nullptr || recipe_requirements(package, candidate)) return {&none};
  } else if (const Metadata* declared = declared_metadata(package.project_of(candidate), candidate.version)) {
    return {declared};
  }
  return catalog_.metadata(build.sibling_wheel ? *build.sibling_wheel : build.file);
}

void Examiner::adopt_metadata(const Package& package, const Candidate& candidate, const Metadata& metadata,
                              Build& build) const {
  static const Metadata unprepared;
  build.metadata = &metadata;
  build.signs.reset();
  if (candidate.form == Candidate::Form::recipe) {
    build.recipe_metadata = std::make_unique<Metadata>(metadata);
    build.recipe_metadata->name = package.name;
    build.recipe_metadata->version = candidate.version;
    if (const auto& own = recipe_requirements(package, candidate)) build.recipe_metadata->requirements = *own;
    build.metadata = build.recipe_metadata.get();
  }
  const bool is_declared = &metadata == declared_metadata(package.project_of(candidate), candidate.version);
  build.is_unprepared = has_only_sdist(package, candidate, build) && !metadata.is_static && !is_declared;
  if (build.is_unprepared) {
    build.metadata = &unprepared;
  } else if (!is_declared) {
    build.rejection = check_metadata(package, candidate, build);
  }
  // A wheel's metadata cannot speak for a source.
  if (!build.rejection && !metadata.survey.empty() && !build.file.is_wheel() && !build.sibling_wheel)
    judge_.judge_source(package, candidate, SourceSurvey::parse(metadata.survey), build);
}

void Examiner::start_inspecting(const Build& build) const {
  if (build.is_unprepared) catalog_.start_preparing(build.file, target_.platform.python);
  if (build.sibling_wheel && build.file.size <= small_sdist_size) catalog_.metadata(build.file);
}

std::vector<WheelRead> Examiner::first_reads(const Package& package, const Candidate& candidate,
                                             const Build& build, bool is_beside_gpu) const {
  if (build.is_inspected || build.is_unprepared || build.rejection) return {};
  return judge_.first_reads(package, candidate, build, is_beside_gpu);
}

bool Examiner::must_inspect(const Package& package, const Candidate& candidate, const Build& build,
                            bool is_beside_gpu) const {
  return !build.is_inspected &&
         (build.is_unprepared || judge_.must_read(package, candidate, build, is_beside_gpu));
}

void Examiner::inspect(const Package& package, const Candidate& candidate, Build& build, bool is_beside_gpu) {
  if (build.is_unprepared) prepare(package, candidate, build);
  if (!build.rejection) judge_.read_and_judge(package, candidate, build, is_beside_gpu);
  fall_back_to_source(package, candidate, build);
  fall_back_to_pure_wheel(package, candidate, build);
  build.is_inspected = true;
}

void Examiner::prepare(const Package& package, const Candidate& candidate, Build& build) const {
  build.metadata = &catalog_.prepared_metadata(build.file, target_.platform.python);
  build.is_unprepared = false;
  build.signs.reset();
  build.rejection = check_metadata(package, candidate, build);
}

void Examiner::fall_back_to_pure_wheel(const Package& package, const Candidate& candidate, Build& build) {
  const std::optional<Rejection>& fault = build.rejection ? build.rejection : build.lacks_code;
  if (!package.allows_cpu || !fault || !fault->is_gpu_rule() || !build.file.is_platform_wheel()) return;
  auto pure = files_.find_pure_wheel(package, candidate);
  if (!pure) return;
  build.file = std::move(*pure);
  build.is_pure_stand_in = true;
  build.rejection = build.lacks_code = std::nullopt;
  build.facts.reset();
  build.metadata = nullptr;
}

/// The base's torch cannot move to suit a wheel, but the same release can be built against it.
void Examiner::fall_back_to_source(const Package& package, const Candidate& candidate, Build& build) {
  if (!build.rejection || build.rejection->kind != Rejection::Kind::other_torch || package.recipe) return;
  const auto sdist = files_.find_sdist(package, candidate);
  if (!sdist) return;
  Build from_source{
      .file = *sdist, .sibling_wheel = build.file, .has_unfit_sibling = true, .metadata = build.metadata};
  judge_.judge_source(package, candidate, catalog_.survey_source(*sdist), from_source);
  if (from_source.recipe && !from_source.rejection) build = std::move(from_source);
}

const Metadata* Examiner::declared_metadata(const std::string& project, const Version& version) const {
  const Metadata* found = nullptr;
  for (const Metadata& metadata : request_.declared_metadata) {
    if (metadata.name != project) continue;
    if (metadata.version == version) return &metadata;
    if (metadata.version == Version()) found = &metadata;
  }
  return found;
}

std::optional<Rejection> Examiner::check_metadata(const Package& package, const Candidate& candidate,
                                                  const Build& build) const {
  const Metadata& metadata = *build.metadata;
  const auto defect = [](const std::string& reason) { return Rejection{Rejection::Kind::unusable, reason}; };
  if (!metadata.defect.empty()) return defect("has broken metadata: " + metadata.defect);
  if (metadata.name != package.project_of(candidate) ||
      metadata.version.without_local() != candidate.version.without_local()) {
    return defect("has the metadata of another release");
  }
  if (candidate.listing != nullptr && !candidate.listing->cuda_extra.empty() &&
      !contains(metadata.extras, candidate.listing->cuda_extra)) {
    return Rejection{Rejection::Kind::no_gpu_build,
                     candidate.listing->cuda_major
                         ? fmt::format("has no support for CUDA {}", *candidate.listing->cuda_major)
                         : fmt::format("has no extra `{}`", candidate.listing->cuda_extra)};
  }
  if (candidate.form == Candidate::Form::published) {
    for (const Requirement& requirement : metadata.requirements) {
      if (requirement.url.empty() || request_.direct.contains(requirement.name)) continue;
      if (requirement.marker.evaluate(target_.platform.marker_environment())) {
        return defect(
            fmt::format("requires {} by URL, which only your own project may do", requirement.name));
      }
    }
  }
  return files_.check_python(metadata.requires_python);
}

}  // namespace gpustack
