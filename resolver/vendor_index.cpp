#include "resolver/vendor_index.h"

#include "base/text.h"
#include "base/url.h"
#include "platforms/cuda_labels.h"

namespace gpustack {
namespace {

constexpr std::string_view cuda_placeholder = "{cuda}";
constexpr std::string_view release_placeholder = "{release}";

bool is_near(MajorMinor variant, MajorMinor cuda) {
  return variant.major == cuda.major || variant.major == cuda.major - 1;
}

VendorFolder folder_at(Index index, std::string path, MajorMinor cuda, const Version& release) {
  std::string variant;
  if (path.find(release_placeholder) != std::string::npos) {
    path = replace_all(path, release_placeholder, release.to_string());
    index.name += "-" + release.to_string();
  }
  if (path.find(cuda_placeholder) != std::string::npos) {
    variant = variant_name(cuda);
    path = replace_all(path, cuda_placeholder, variant);
    index.name += "-" + variant;
  }
  if (!path.empty()) index.url = with_path_suffix(index.url, "/" + path);
  return {std::move(index), variant};
}

}  // namespace

std::string VendorIndex::title() const {
  return run_by.empty() ? fmt::format("the index `{}`", index.name) : run_by + "'s index";
}

bool VendorIndex::has_page_per_release() const {
  return std::ranges::any_of(
      paths, [](const std::string& path) { return path.find(release_placeholder) != std::string::npos; });
}

bool VendorIndex::serves(const Target& target) const {
  return (cpu.empty() || cpu == target.platform.cpu) &&
         (variants.empty() ||
          std::ranges::any_of(variants, [&](MajorMinor variant) { return is_near(variant, target.cuda); }));
}

bool VendorIndex::is_fall_back_for(const std::string& package, const std::string& placeholder_for) const {
  return !packages.matches(package) && (fall_backs.matches(package) || contains(addresses, placeholder_for));
}

bool VendorIndex::supplies(const std::string& package, const std::string& placeholder_for) const {
  return packages.matches(package) || is_fall_back_for(package, placeholder_for);
}

std::vector<MajorMinor> VendorIndex::variants_for(MajorMinor cuda) const {
  std::vector<MajorMinor> near;
  // A folder may be newer than the list. An absent page of a flat index would be an error.
  if (!index.is_flat || variants.empty() || contains(variants, cuda)) near.push_back(cuda);
  for (const MajorMinor variant : variants) {
    if (variant != cuda && is_near(variant, cuda)) near.push_back(variant);
  }
  return near;
}

std::vector<VendorFolder> VendorIndex::folders(const std::vector<MajorMinor>& cudas,
                                               const std::set<Version>& releases) const {
  std::vector<VendorFolder> all;
  for (const std::string& path : paths) {
    const bool is_per_release = path.find(release_placeholder) != std::string::npos;
    for (const Version& release : is_per_release ? releases : std::set{Version()}) {
      for (const MajorMinor cuda : cudas) {
        all.push_back(folder_at(index, path, cuda, release));
        if (all.back().variant.empty()) break;
      }
    }
  }
  return all;
}

VendorFolder VendorIndex::nightly_folder(MajorMinor cuda) const {
  Index root = index;
  root.name += "-nightly";
  VendorFolder folder = folder_at(std::move(root), nightly_path, cuda, Version());
  folder.is_nightly = true;
  return folder;
}

}  // namespace gpustack
