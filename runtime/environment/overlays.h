#pragma once

#include <set>

#include "runtime/environment/installed_packages.h"

namespace gpustack {

/// Two packages that share a binary, of which one requires the other and is meant to be installed over it.
/// No installer keeps that order.
struct Overlay {
  Distribution top;
  Distribution bottom;
  /// The paths that both list.
  std::set<std::string> shared;
  /// The top's files among them that the bottom has in another form, each with whether the sizes differ too.
  std::vector<std::pair<RecordedFile, bool>> contested;

  /// Nothing when all of the top's files are in place.
  std::optional<std::string> find_disorder() const;
};

std::vector<Overlay> find_overlays(const std::vector<InstalledPackage>& packages);

bool lies_over(const std::string& top, const std::string& bottom, const std::vector<Overlay>& overlays);
/// Whether another package is meant to replace this file of that one.
bool is_covered(const std::string& package, const std::string& path, const std::vector<Overlay>& overlays);

}  // namespace gpustack
