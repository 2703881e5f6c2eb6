#include "resolver/candidates/file_choice.h"

#include <cstdlib>
#include <tuple>

#include "base/text.h"
#include "resolver/candidates/listings.h"
#include "resolver/candidates/ranking.h"

namespace gpustack {
namespace {

Rejection unusable(std::string reason) { return {Rejection::Kind::unusable, std::move(reason)}; }

/// A Linux wheel if there is one, as requirements are sometimes fixed when a wheel is built.
std::optional<PublishedFile> wheel_for_metadata(const std::vector<PublishedFile>& files) {
  std::optional<PublishedFile> chosen;
  for (const PublishedFile& file : files) {
    if (!file.is_wheel() || file.yanked) continue;
    if (!chosen || file.name.find("linux") != std::string::npos) chosen = file;
  }
  return chosen;
}

}  // namespace

FileChooser::FileChooser(const Request& request, const Target& target)
    : request_(request),
      target_(target),
      tags_(target.platform),
      environment_(target.platform.marker_environment()) {}

void FileChooser::choose(const Package& package, const Candidate& candidate, Build& build) {
  build.rejection = check_version(package, candidate);
  if (build.rejection || candidate.listing == nullptr) return;

  const Listing& listing = *candidate.listing;
  std::vector<PublishedFile> files = listing.page->files(candidate.release, [&](std::string_view name) {
    return !name.ends_with(".whl") || tags_.may_suit(name);
  });
  if (files.empty()) files = listing.page->files(candidate.release);
  if (listing.framework != nullptr && listing.framework->per_cuda_minor && variant_cuda(listing.variant)) {
    std::erase_if(files, [&](const PublishedFile& file) { return lies_at_channel_root(file, listing); });
  }
  if (candidate.form == Candidate::Form::recipe) {
    std::erase_if(files, [](const PublishedFile& file) { return file.is_wheel(); });
  }
  if (listing.is_fall_back) std::erase_if(files, std::not_fn(&PublishedFile::is_wheel));
  if (files.empty()) {
    build.rejection = Rejection{Rejection::Kind::stray, ""};
    return;
  }

  // The old lock's file, else the wheel with the best tag and build number, else the sdist.
  PublishedFile* best = nullptr;
  std::tuple<bool, int, long, bool> best_score;
  for (PublishedFile& file : files) {
    int priority = -1;
    long build_number = 0;
    if (file.is_wheel()) {
      const auto wheel = tags_.may_suit(file.name) ? WheelName::parse(file.name) : std::nullopt;
      const auto suited = wheel ? tags_.priority(*wheel) : std::nullopt;
      if (!suited) continue;
      priority = *suited;
      build_number = std::strtol(wheel->build.c_str(), nullptr, 10);
    }
    if (auto rejection = check_file(package, candidate, file)) {
      build.rejection = std::move(rejection);
      continue;
    }
    const bool locked = package.preference != nullptr && package.preference->file_name == file.name;
    // A pure wheel that stands in for a platform's is found again by way of that one.
    const bool is_kept = locked && (package.allows_cpu ? file.is_platform_wheel() : file.is_wheel());
    const std::tuple score(is_kept, priority, build_number, file.name.ends_with(".tar.gz"));
    if (best == nullptr || score > best_score) {
      best = &file;
      best_score = score;
    }
  }
  if (best != nullptr) {
    if (!best->is_wheel() && candidate.form == Candidate::Form::published) {
      build.sibling_wheel = wheel_for_metadata(listing.page->files(candidate.release));
      // A wheel that suits, and was turned down for another reason, is no near miss.
      if (Rejection miss = explain_mismatch(files); !build.rejection && miss.kind == Rejection::Kind::no_file)
        build.near_miss = std::move(miss);
    }
    build.file = std::move(*best);
    build.rejection.reset();
  } else if (!build.rejection) {
    build.rejection = explain_mismatch(files);
  }
}

std::optional<PublishedFile> FileChooser::find_pure_wheel(const Package& package,
                                                          const Candidate& candidate) {
  if (candidate.listing == nullptr) return std::nullopt;
  for (PublishedFile& file : candidate.listing->page->files(candidate.release)) {
    const auto wheel = file.name.ends_with("-any.whl") ? WheelName::parse(file.name) : std::nullopt;
    if (wheel && tags_.priority(*wheel) && !check_file(package, candidate, file)) return std::move(file);
  }
  return std::nullopt;
}

std::optional<PublishedFile> FileChooser::find_sdist(const Package& package, const Candidate& candidate) {
  if (candidate.listing == nullptr || candidate.is_fall_back()) return std::nullopt;
  for (PublishedFile& file : candidate.listing->page->files(candidate.release)) {
    if (!file.is_wheel() && !check_file(package, candidate, file)) return std::move(file);
  }
  return std::nullopt;
}

std::optional<Rejection> FileChooser::check_python(const Specifiers& required) const {
  if (required.empty() || required.lower_bounds().contains(target_.platform.python)) return std::nullopt;
  return Rejection{.reason = fmt::format("needs Python {}", required.to_string()), .is_of_python = true};
}

std::optional<Rejection> FileChooser::check_version(const Package& package,
                                                    const Candidate& candidate) const {
  if (request_.held_torch && package.name == torch_name() && candidate.version != *request_.held_torch)
    return unusable("is not the locked one, which does not move for a rebuild");
  for (const Requirement& constraint : request_.constraints) {
    // A GPU package takes its twin's place within the same bounds.
    const bool applies = constraint.name == package.project_of(candidate) ||
                         (package.is_known_gpu_package && family_of(constraint.name) == package.name &&
                          gpu_twin(constraint.name, target_.cuda.major));
    if (applies && constraint.marker.evaluate(environment_) &&
        !constraint.specifiers.contains(candidate.version)) {
      if (const auto pin = constraint.specifiers.pinned();
          pin && request_.shared_pins.contains(constraint.name))
        return unusable(fmt::format("is not the {} that the other extras and groups get", pin->to_string()));
      return unusable(
          fmt::format("is outside your constraint {}{}", constraint.name, constraint.specifiers.to_string()));
    }
  }
  if (candidate.form == Candidate::Form::recipe && request_.bans_building(package.name))
    return unusable("would have to be built, which uv's `no-build` setting forbids");
  if (candidate.version.is_prerelease() && candidate.listing != nullptr && !candidate.listing->is_nightly &&
      request_.prereleases_of(candidate.listing->project) == Request::Prereleases::disallow) {
    return unusable("is a pre-release, and uv's `prerelease` setting disallows those");
  }
  return std::nullopt;
}

std::optional<Rejection> FileChooser::check_file(const Package& package, const Candidate& candidate,
                                                 const PublishedFile& file) {
  if (is_too_recent(package, candidate, file)) {
    return unusable(file.upload_time == 0 ? "has no upload time, which `exclude-newer` needs"
                                          : "is newer than `exclude-newer`");
  }
  if (file.yanked && !admits_yanked(package, candidate)) return unusable("was yanked");
  if (file.is_wheel() && request_.bans_wheels(candidate.listing->project))
    return unusable("has no usable sdist, and uv's `no-binary` setting forbids wheels");
  if (!file.is_wheel() && request_.bans_building(candidate.listing->project))
    return unusable("has no usable wheel, and uv's `no-build` setting forbids building");
  const auto [verdict, is_new] = python_verdicts_.try_emplace(file.requires_python);
  if (is_new)
    verdict->second = check_python(Specifiers::parse_published(file.requires_python).value_or(Specifiers()));
  return verdict->second;
}

bool FileChooser::is_too_recent(const Package& package, const Candidate& candidate,
                                const PublishedFile& file) const {
  const Listing& listing = *candidate.listing;
  const auto limit = request_.date_limit(listing.project, listing.index);
  if (!limit) return false;
  if (listing.vendor.empty())
    return file.upload_time == 0 ? !listing.index.is_flat : file.upload_time >= *limit;
  const std::int64_t released = listing.is_nightly ? 0 : release_date(package, candidate.version);
  return (released != 0 ? released : file.upload_time) >= *limit;
}

bool FileChooser::admits_yanked(const Package& package, const Candidate& candidate) const {
  const auto pins_it = [&](const Requirement& requirement) {
    return requirement.name == package.project_of(candidate) && requirement.specifiers.pinned() &&
           requirement.specifiers.contains(candidate.version);
  };
  return is_preferred(package, candidate) || std::ranges::any_of(request_.requirements, pins_it) ||
         std::ranges::any_of(request_.constraints, pins_it) ||
         std::ranges::any_of(request_.overrides, pins_it);
}

Rejection FileChooser::explain_mismatch(const std::vector<PublishedFile>& files) const {
  const Platform& platform = target_.platform;
  std::optional<MajorMinor> glibc;
  bool suits_cpu = false;
  for (const PublishedFile& file : files) {
    const auto wheel = tags_.may_suit(file.name) ? WheelName::parse(file.name) : std::nullopt;
    const auto mismatch = wheel ? tags_.mismatch(*wheel) : WheelTags::Mismatch::platform;
    suits_cpu |= mismatch != WheelTags::Mismatch::platform;
    if (mismatch == WheelTags::Mismatch::glibc && (!glibc || tags_.least_glibc(*wheel) < glibc))
      glibc = tags_.least_glibc(*wheel);
  }
  if (glibc) {
    return {Rejection::Kind::no_file,
            fmt::format("has a wheel for glibc {}, and {} {}", glibc->to_string(),
                        target_.glibc_is_known ? "the target has" : "gpustack assumes only",
                        platform.glibc.to_string()),
            glibc};
  }
  if (!suits_cpu) return {Rejection::Kind::other_platform, "has no wheel for Linux " + platform.cpu};
  return {.kind = Rejection::Kind::no_file,
          .reason = "has no wheel for Python " + platform.python_version().to_string(),
          .is_of_python = true};
}

std::int64_t release_date(const Package& package, const Version& version) {
  const Version release = version.without_local();
  std::int64_t first = 0;
  for (const Candidate& candidate : package.candidates) {
    if (candidate.version != release || candidate.listing == nullptr || !candidate.listing->vendor.empty())
      continue;
    for (const PublishedFile& file : candidate.listing->page->files(candidate.release)) {
      if (file.upload_time != 0 && (first == 0 || file.upload_time < first)) first = file.upload_time;
    }
  }
  return first;
}

}  // namespace gpustack
