#include "resolver/report/stack.h"

#include "base/text.h"

namespace gpustack {
namespace {

/// 0.0 for an extra such as "gpu", which names no CUDA. Nothing for one that is not about the GPU.
std::optional<MajorMinor> cuda_of_extra(const std::string& extra) {
  if (extra == "cuda" || extra == "gpu") return MajorMinor{};
  const auto label = cuda_of_word(replace_all(extra, "cuda-", "cuda"));
  return label ? std::optional(label->cuda) : std::nullopt;
}

/// Less is better: the target's major, then no CUDA, then the major before. Within one, the nearest minor.
std::optional<std::tuple<int, bool, int>> distance_of_extra(const std::string& extra, MajorMinor target) {
  const auto cuda = cuda_of_extra(extra);
  if (cuda == MajorMinor{}) return std::tuple(1, false, 0);
  if (cuda && cuda->major == target.major)
    return std::tuple(0, *cuda > target, std::abs(target.minor - cuda->minor));
  if (cuda && cuda->major == target.major - 1) return std::tuple(2, false, -cuda->minor);
  return std::nullopt;
}

bool has_binaries(const Pick& pick) { return pick.choice.build().file.is_platform_wheel(); }

}  // namespace

bool is_named_by_user(const Pick& pick) { return pick.required_by.front().first == nullptr; }

const Pick* find_pick(const std::vector<Pick>& picks, const std::string& name) {
  const std::string family = family_of(name);
  const auto found =
      std::ranges::find_if(picks, [&](const Pick& pick) { return pick.choice.package->name == family; });
  return found != picks.end() ? &*found : nullptr;
}

std::vector<const Pick*> required_by(const Pick& top, const std::vector<Pick>& picks,
                                     const std::function<bool(const Pick&)>& passes_on) {
  std::vector<const Pick*> reached = {&top};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    if (next > 0 && !passes_on(*reached[next])) continue;
    const Package* from = reached[next]->choice.package;
    for (const Pick& pick : picks) {
      if (std::ranges::any_of(pick.required_by, [&](const auto& edge) { return edge.first == from; }) &&
          !contains(reached, &pick))
        reached.push_back(&pick);
    }
  }
  reached.erase(reached.begin());
  return reached;
}

bool is_gpu_package(const Pick& pick) {
  const Build& build = pick.choice.build();
  return pick.choice.package->is_known_gpu_package || pick.choice.package->is_cuda_library ||
         (build.facts && build.facts->is_gpu_build) || build.compiles_at_run_time ||
         (build.survey && build.survey->has_cuda_sources);
}

bool reaches_gpu(const Pick& pick, const std::vector<Pick>& picks) {
  return is_gpu_package(pick) ||
         std::ranges::any_of(required_by(pick, picks, [](const Pick&) { return true; }),
                             [](const Pick* below) { return is_gpu_package(*below); });
}

std::optional<std::string> find_gpu_extra(const Pick& pick, const std::vector<Pick>& picks,
                                          const Target& target) {
  const Package& package = *pick.choice.package;
  const Listing* listing = pick.choice.candidate().listing;
  const Metadata& metadata = *pick.choice.build().metadata;
  if (package.is_known_gpu_package || package.is_cuda_library || package.allows_cpu || listing == nullptr ||
      !listing->cuda_extra.empty() ||
      std::ranges::any_of(pick.extras, [](const auto& extra) { return cuda_of_extra(extra).has_value(); }))
    return std::nullopt;
  const MarkerEnvironment environment = target.platform.marker_environment();
  const auto brings_more = [&](const std::string& extra) {
    return std::ranges::any_of(metadata.requirements, [&](const Requirement& requirement) {
      return requirement.marker.evaluate(environment, extra) && !requirement.marker.evaluate(environment) &&
             (find_pick(picks, requirement.name) == nullptr || !requirement.extras.empty());
    });
  };
  std::map<std::tuple<int, bool, int>, std::string> by_distance;
  for (const std::string& extra : metadata.extras) {
    if (const auto distance = distance_of_extra(extra, target.cuda)) by_distance.emplace(*distance, extra);
  }
  if (by_distance.empty()) return std::nullopt;
  const auto& [distance, best] = *by_distance.begin();
  const bool counts = brings_more(best) && (std::get<0>(distance) == 0 || !reaches_gpu(pick, picks));
  return counts ? std::optional(best) : std::nullopt;
}

std::optional<Request> take_second_look(const std::vector<Pick>& picks, const Target& target,
                                        const Request& request) {
  auto extras = request.gpu_extras;
  auto suspects = request.suspects;
  for (const Pick& pick : picks) {
    const Package& package = *pick.choice.package;
    const bool is_judged =
        package.is_listed && !package.allows_cpu && !request.assume_fit.covers(package.name);
    const auto extra = is_judged ? find_gpu_extra(pick, picks, target) : std::nullopt;
    if (extra) extras.emplace(package.name, *extra);
    const bool has_no_gpu =
        is_judged && !extra && !reaches_gpu(pick, picks) && !works_with_a_gpu_package(pick, picks);
    if (!has_no_gpu &&
        !(pick.choice.build().lacks_code && has_kernels_elsewhere(package, pick.choice.build())))
      continue;
    for (const Pick* below : required_by(pick, picks, std::not_fn(has_binaries))) {
      // A package with binaries of its own pins the others that belong to it.
      const bool may_be_its_engine =
          !has_binaries(pick) || std::ranges::any_of(below->required_by, [&](const auto& edge) {
            return edge.first == &package && edge.second->need.requirement.specifiers.pinned();
          });
      if (may_be_its_engine && has_binaries(*below) && !below->choice.build().facts)
        suspects.insert(below->choice.package->name);
    }
  }
  if (extras == request.gpu_extras && suspects == request.suspects) return std::nullopt;
  Request fuller = request;
  fuller.gpu_extras = std::move(extras);
  fuller.suspects = std::move(suspects);
  return fuller;
}

bool works_with_a_gpu_package(const Pick& pick, const std::vector<Pick>& picks) {
  return std::ranges::any_of(pick.choice.build().metadata->requirements, [&](const Requirement& requirement) {
    const Pick* other = find_pick(picks, requirement.name);
    return other != nullptr && is_gpu_package(*other);
  });
}

}  // namespace gpustack
