#include "workflows/inspect/published_wheel.h"

#include <algorithm>

#include "base/text.h"

namespace gpustack {
namespace {

/// A vendor's variants are asked only for a version that names one, as 2.9.1+cu130 does.
std::vector<Index> indexes_to_search(const IndexAccess& access, const Requirement& requirement) {
  std::vector<Index> indexes;
  const Version pin = requirement.specifiers.pinned().value_or(Version());
  const std::optional<MajorMinor> cuda = cuda_of_version_label(pin.local());
  for (const VendorIndex& vendor : access.vendors) {
    if (!vendor.packages.matches(requirement.name) && !(cuda && vendor.fall_backs.matches(requirement.name)))
      continue;
    const MajorMinor asked = cuda.value_or(MajorMinor());
    for (VendorFolder& folder : pin.is_development() && !vendor.nightly_path.empty()
                                    ? std::vector{vendor.nightly_folder(asked)}
                                    : vendor.folders({asked}, {pin.without_local()})) {
      if (!folder.variant.empty() && pin.local().empty()) continue;
      // A label such as "cpu" is its folder's name too.
      if (!folder.variant.empty() && !cuda)
        folder.index.url = replace_all(folder.index.url, "/" + folder.variant, "/" + pin.local());
      indexes.push_back(std::move(folder.index));
    }
  }
  append(indexes, access.indexes);
  return indexes;
}

/// A pre-release, or one that is wholly yanked, counts only when nothing else matches.
std::optional<std::size_t> newest_matching_release(const ProjectPage& page, const Specifiers& specifiers) {
  std::optional<std::size_t> fallback;
  for (std::size_t release = 0; release < page.versions().size(); ++release) {
    const Version& version = page.versions()[release];
    if (!specifiers.contains(version)) continue;
    const std::vector<PublishedFile> files = page.files(release);
    const bool is_yanked = std::ranges::all_of(files, [](const auto& file) { return file.yanked; });
    if (!is_yanked && (!version.is_prerelease() || specifiers.mentions_prerelease())) return release;
    if (!fallback) fallback = release;
  }
  return fallback;
}

std::optional<PublishedFile> nearest_wheel(const std::vector<PublishedFile>& files,
                                           const std::vector<Platform>& platforms) {
  std::optional<PublishedFile> nearest;
  WheelTags::Mismatch nearest_miss = WheelTags::Mismatch::platform;
  for (const Platform& platform : platforms) {
    const WheelTags tags(platform);
    std::optional<int> best;
    for (const PublishedFile& file : files) {
      const auto name = WheelName::parse(file.name);
      if (!name) continue;
      if (const auto priority = tags.priority(*name); priority > best) {
        best = priority;
        nearest = file;
      } else if (!priority && !best && tags.mismatch(*name) > nearest_miss) {
        nearest_miss = tags.mismatch(*name);
        nearest = file;
      }
    }
    if (best) break;
  }
  return nearest;
}

}  // namespace

std::variant<PublishedFile, Refusal> find_published_wheel(Catalog& catalog, const IndexAccess& access,
                                                          const Requirement& requirement,
                                                          const std::vector<Platform>& platforms) {
  std::optional<Version> newest;
  for (const Index& index : indexes_to_search(access, requirement)) {
    const ProjectPage& page = await_answer(catalog, [&] { return catalog.page(index, requirement.name); });
    if (page.versions().empty()) continue;
    newest = page.versions().front();
    const auto release = newest_matching_release(page, requirement.specifiers);
    // As in uv, the first index that has a name is the only one that supplies it.
    if (!release) break;
    if (auto wheel = nearest_wheel(page.files(*release), platforms)) return *wheel;
    auto cpus = transformed(platforms, &Platform::cpu);
    sort_unique(cpus);
    return Refusal{fmt::format("{} {} has no wheel for Linux on {}", requirement.name,
                               page.versions()[*release].to_string(), list_in_words(cpus, "or"))};
  }
  if (!newest) throw Error(fmt::format("no index has a package named {}", requirement.name));
  throw Error(fmt::format("no release matches {}", requirement.to_string()),
              {fmt::format("the newest is {}", newest->to_string())});
}

}  // namespace gpustack
