#include "runtime/environment/overlays.h"

#include <map>

#include "base/lists.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// As RECORD spells it: three hex digits make two of base64's.
std::string recorded_hash(const fs::path& path) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const std::string hex = sha256_of_file(path) + "00";
  std::string hash = "sha256=";
  for (std::size_t at = 0; at < hex.size(); at += 3) {
    const std::size_t bits = std::stoul(hex.substr(at, 3), nullptr, 16);
    hash += {digits[bits / 64], digits[bits % 64]};
  }
  hash.pop_back();
  return hash;
}

Overlay overlay_of(const InstalledPackage& top, const InstalledPackage& bottom) {
  Overlay overlay{top.distribution, bottom.distribution};
  std::map<std::string_view, const RecordedFile*> below;
  for (const RecordedFile& file : bottom.files) below[file.path] = &file;
  for (const RecordedFile& file : top.files) {
    const auto other = below.find(file.path);
    if (other == below.end()) continue;
    overlay.shared.insert(file.path);
    if (file.size && file.hash != other->second->hash)
      overlay.contested.emplace_back(file, file.size != other->second->size);
  }
  return overlay;
}

}  // namespace

std::optional<std::string> Overlay::find_disorder() const {
  for (const auto& [file, size_tells] : contested) {
    const fs::path path = top.info.parent_path() / file.path;
    std::error_code absent;
    if (fs::file_size(path, absent) == file.size &&
        (size_tells || !file.hash.starts_with("sha256=") || recorded_hash(path) == file.hash))
      continue;
    return fmt::format("{} is meant to lie over {}, and its {} is not in place", top.to_string(), bottom.name,
                       file.path);
  }
  return std::nullopt;
}

std::vector<Overlay> find_overlays(const std::vector<InstalledPackage>& packages) {
  std::map<std::string_view, std::vector<const InstalledPackage*>> owners;
  for (const InstalledPackage& package : packages) {
    for (const RecordedFile& file : package.binaries) owners[file.path].push_back(&package);
  }
  std::set<std::pair<const InstalledPackage*, const InstalledPackage*>> pairs;
  for (const auto& entry : owners) {
    for (const InstalledPackage* top : entry.second) {
      for (const InstalledPackage* bottom : entry.second) {
        if (top->folder() == bottom->folder() && top->depends_on(bottom->distribution.name) &&
            !bottom->depends_on(top->distribution.name))
          pairs.emplace(top, bottom);
      }
    }
  }
  auto overlays = transformed(pairs, [](const auto& pair) { return overlay_of(*pair.first, *pair.second); });
  // A file is left to whichever lies higher still, and to neither of two that lie side by side.
  for (Overlay& overlay : overlays) {
    for (const Overlay& other : overlays) {
      if (other.top.name == overlay.top.name || lies_over(overlay.top.name, other.top.name, overlays))
        continue;
      std::erase_if(overlay.contested,
                    [&](const auto& one) { return other.shared.contains(one.first.path); });
    }
  }
  return overlays;
}

bool lies_over(const std::string& top, const std::string& bottom, const std::vector<Overlay>& overlays) {
  return std::ranges::any_of(overlays, [&](const Overlay& overlay) {
    return overlay.top.name == top && overlay.bottom.name == bottom;
  });
}

bool is_covered(const std::string& package, const std::string& path, const std::vector<Overlay>& overlays) {
  return std::ranges::any_of(overlays, [&](const Overlay& overlay) {
    return overlay.bottom.name == package && overlay.shared.contains(path);
  });
}

}  // namespace gpustack
