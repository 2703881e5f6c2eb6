#include "resolver/candidates/ranking.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "platforms/cuda_libraries.h"
#include "resolver/candidates/file_choice.h"

namespace gpustack {
namespace {

constexpr std::size_t releases_a_minor_may_hold_back = 4;
constexpr std::int64_t stale_wheel_seconds = 2 * seconds_a_year;

enum class Standing { locked, wanted_nightly, locked_release, usual, last_resort };
enum class Delivery { wheel, recipe, stale_wheel };
enum class MinorMatch { same, older, other };

/// Less is better.
struct Tier {
  Standing standing = Standing::usual;
  std::pair<std::size_t, bool> setback;
  Delivery delivery = Delivery::wheel;
  int majors_behind = 0;
  MinorMatch minor = MinorMatch::same;

  auto operator<=>(const Tier&) const = default;
};

constexpr int cpu_build_distance = 100;

bool takes_any_wheel(const Package& package, const Request& request) {
  if (!package.has_fall_backs) return false;
  const auto lack = request.lacks.find(package.name);
  return lack != request.lacks.end() && lack->second.takes_any_wheel;
}

Standing standing_of(const Package& package, const Candidate& candidate, const Request& request,
                     const Target& target) {
  // What fell short keeps its release, but gives way to a fall-back.
  const bool may_give_way =
      package.has_fall_backs && !candidate.is_fall_back() && request.lacks.contains(package.name);
  if (is_preferred(package, candidate)) return may_give_way ? Standing::locked_release : Standing::locked;
  if (candidate.is_nightly()) {
    return target.nightly ? Standing::wanted_nightly : Standing::last_resort;
  }
  if (const auto floor = request.floors.find(package.name);
      floor != request.floors.end() && candidate.version < floor->second)
    return Standing::last_resort;
  // A project that had the CPU build of a release keeps the release.
  const bool has_label =
      (package.is_known_gpu_package && candidate.is_from_vendor()) || candidate.is_fall_back();
  if (const Preference* old = package.preference; has_label && old != nullptr) {
    if (old->version.without_local() == candidate.version.without_local() ||
        (candidate.is_fall_back() && takes_any_wheel(package, request) && !candidate.version.is_prerelease()))
      return Standing::locked_release;
  }
  const bool avoided = candidate.version.is_prerelease() &&
                       request.prereleases_of(package.project_of(candidate)) != Request::Prereleases::allow;
  return avoided ? Standing::last_resort : Standing::usual;
}

std::int64_t newest_recipe_date(const Package& package) {
  std::int64_t newest = 0;
  for (const Candidate& candidate : package.candidates) {
    if (candidate.form != Candidate::Form::recipe) continue;
    if (candidate.listing == nullptr) {
      newest = std::max(newest, package.recipe->releases[candidate.release].date);
    } else if (newest == 0) {
      for (const PublishedFile& file : candidate.listing->page->files(candidate.release)) {
        newest = std::max(newest, file.upload_time);
      }
    }
  }
  return newest;
}

Delivery delivery_of(const Candidate& candidate, std::int64_t recipe_date, bool only_vendors_deliver) {
  if (candidate.form == Candidate::Form::recipe || (only_vendors_deliver && !candidate.is_from_vendor()))
    return Delivery::recipe;
  const std::int64_t uploaded = candidate.build ? candidate.build->file.upload_time : 0;
  return uploaded != 0 && uploaded + stale_wheel_seconds < recipe_date ? Delivery::stale_wheel
                                                                       : Delivery::wheel;
}

bool follows_cuda(const Package& package) {
  return package.is_known_gpu_package || package.has_facts || package.has_cuda_labels ||
         package.is_cuda_library;
}

/// How the CUDA of each build suits the target, for candidates met newest first.
class CudaMatcher {
 public:
  CudaMatcher(const Package& package, const Target& target, bool wants_lowest)
      : package_(package), target_(target), wants_lowest_(wants_lowest) {}

  void match(const Candidate& candidate, Tier& tier) {
    if (package_.is_cuda_library) {
      const auto library = cuda_library_package(package_.name, candidate.version);
      if (library && library->cuda_major)
        tier.majors_behind = std::abs(target_.cuda.major - *library->cuda_major);
      // For NVIDIA's libraries the minor counts however old the release is, as one newer than the driver may
      // not run.
      if (library && library->toolkit) tier.minor = match_minor(*library->toolkit);
      return;
    }
    // An unread build is taken to have no newer CUDA than a later release on the same page.
    Ceiling& ceiling = ceilings_[candidate.listing];
    const auto cuda = candidate.cuda();
    if (cuda) {
      ceiling = {std::min(*cuda, target_.cuda), false};
    } else if (candidate.is_cpu_build() && package_.allows_cpu) {
      ceiling.is_cpu = true;
    }
    const MajorMinor likely = cuda.value_or(ceiling.cuda.value_or(target_.cuda));
    const int major = candidate.cuda_major().value_or(likely.major);
    const bool is_labelled_cpu =
        !package_.is_known_gpu_package && parse_build_label(candidate.version.local()).is_cpu_build;
    tier.majors_behind =
        ceiling.is_cpu || is_labelled_cpu ? cpu_build_distance : std::max(0, target_.cuda.major - major);
    if (package_.per_cuda_minor) {
      tier.minor = is_too_far_back(candidate) ? MinorMatch::other : match_minor(likely);
    }
  }

 private:
  struct Ceiling {
    std::optional<MajorMinor> cuda;
    bool is_cpu = false;
  };

  MinorMatch match_minor(MajorMinor cuda) const {
    if (cuda.major != target_.cuda.major || cuda.minor > target_.cuda.minor) return MinorMatch::other;
    return cuda.minor == target_.cuda.minor ? MinorMatch::same : MinorMatch::older;
  }

  bool is_too_far_back(const Candidate& candidate) {
    if (target_.cuda_is_explicit || wants_lowest_) return false;
    if (!candidate.version.is_prerelease() && series_.size() <= releases_a_minor_may_hold_back + 1) {
      const MajorMinor series = series_of(candidate.version);
      if (series_.empty() || series_.back() != series) series_.push_back(series);
    }
    return series_.size() > releases_a_minor_may_hold_back + 1;
  }

  const Package& package_;
  const Target& target_;
  bool wants_lowest_;
  std::map<const Listing*, Ceiling> ceilings_;
  std::vector<MajorMinor> series_;
};

/// Among builds of one release: the nearest CUDA, the newer one for another major, the newest torch, then the
/// default index. An unlisted package's CPU build is not ruled out, so it comes after its fall-backs.
std::tuple<bool, int, int, bool> closeness(const Package& package, const Candidate& candidate,
                                           const Target& target) {
  const MajorMinor cuda = candidate.cuda().value_or(target.cuda);
  const int distance =
      cuda.major == target.cuda.major ? std::abs(cuda.minor - target.cuda.minor) : -cuda.minor;
  // Labels sort as text, which puts torch29 after torch210.
  const MajorMinor torch = parse_build_label(candidate.version.local()).torch.value_or(MajorMinor());
  return {!package.is_known_gpu_package && !candidate.is_fall_back(), distance,
          -(torch.major * 1000 + torch.minor), candidate.is_from_vendor()};
}

}  // namespace

bool is_preferred(const Package& package, const Candidate& candidate) {
  const Preference* preference = package.preference;
  if (preference == nullptr || preference->version != candidate.version) return false;
  // The version of a CPU twin is no reason to build from source.
  if (candidate.form == Candidate::Form::recipe) return preference->is_recipe || package.recipe->builds_sdist;
  // The same version may be published for several CUDA releases. A mirror's address does not matter.
  if (!candidate.is_from_vendor()) {
    const bool is_from_there =
        candidate.listing != nullptr && candidate.listing->index.url == preference->index;
    return is_from_there || std::ranges::none_of(package.listings, [&](const Listing& listing) {
             return !listing.vendor.empty() && listing.index.url == preference->index;
           });
  }
  return !candidate.version.local().empty() || candidate.listing->index.url == preference->index;
}

std::pair<std::size_t, bool> setback_by_settings(const Package& package, const Candidate& candidate,
                                                 const Request& request) {
  const Listing* listing = candidate.listing;
  if (listing == nullptr) return {};
  if (!request.oldest_python || follows_cuda(package)) return {listing->precedence, false};
  return {listing->precedence,
          !listing->page->files(candidate.release).front().admits_python(*request.oldest_python)};
}

void rank_candidates(Package& package, const Request& request, const Target& target) {
  const std::vector<Candidate>& candidates = package.candidates;
  const std::int64_t recipe_date = package.recipe ? newest_recipe_date(package) : 0;
  const bool wants_lowest = request.wants_lowest(package.name);
  // A package with a recipe of its own has that as a candidate apart.
  const bool only_vendors_deliver = !package.recipe && takes_any_wheel(package, request);
  CudaMatcher matcher(package, target, wants_lowest);
  std::vector<Tier> tiers(candidates.size());
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    tiers[index].standing = standing_of(package, candidates[index], request, target);
    tiers[index].delivery = delivery_of(candidates[index], recipe_date, only_vendors_deliver);
    tiers[index].setback = setback_by_settings(package, candidates[index], request);
    if (follows_cuda(package)) matcher.match(candidates[index], tiers[index]);
  }

  package.ranking.resize(candidates.size());
  std::iota(package.ranking.begin(), package.ranking.end(), 0);
  std::vector<Version> releases;
  if (package.is_known_gpu_package || package.has_cuda_labels || package.listings.size() > 1 ||
      wants_lowest) {
    for (const Candidate& candidate : candidates) releases.push_back(candidate.version.without_local());
  }
  const auto is_better = [&](std::size_t left, std::size_t right) {
    if (tiers[left] != tiers[right]) return tiers[left] < tiers[right];
    if (releases.empty()) return false;
    if (releases[left] != releases[right]) return (releases[left] < releases[right]) == wants_lowest;
    return closeness(package, candidates[left], target) < closeness(package, candidates[right], target);
  };
  if (!std::is_sorted(package.ranking.begin(), package.ranking.end(), is_better)) {
    std::ranges::stable_sort(package.ranking, is_better);
  }
}

}  // namespace gpustack
