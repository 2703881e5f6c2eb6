#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platforms/package_rules.h"
#include "platforms/target.h"
#include "resolver/catalog.h"

namespace gpustack {

/// One of the indexes below a vendor's root.
struct VendorFolder {
  /// Named for uv, as "pytorch-cu130" is.
  Index index;
  /// Such as "cu128", or empty.
  std::string variant;
  bool is_nightly = false;
};

/// An index that supplies some packages only. docs/vendor-indexes.md describes the fields.
struct VendorIndex {
  /// The root.
  Index index;
  std::string run_by;
  bool has_rebuilds = false;
  std::vector<std::string> paths = {""};
  std::string nightly_path;
  /// Newest first.
  std::vector<MajorMinor> variants;
  std::string cpu;
  PathPatterns packages;
  PathPatterns fall_backs;
  /// Those by which a placeholder may name it. They stay the same when a mirror serves it.
  std::vector<std::string> addresses;
  /// Of one that is off.
  std::string how_to_turn_on;

  /// "PyTorch's index".
  std::string title() const;
  bool has_page_per_release() const;
  bool serves(const Target& target) const;
  /// Whether it is asked for a package where the default index falls short.
  bool is_fall_back_for(const std::string& package, const std::string& placeholder_for) const;
  bool supplies(const std::string& package, const std::string& placeholder_for) const;

  /// The target's variant first, then the others of its CUDA major and of the one before.
  std::vector<MajorMinor> variants_for(MajorMinor cuda) const;
  std::vector<VendorFolder> folders(const std::vector<MajorMinor>& cudas,
                                    const std::set<Version>& releases) const;
  /// It must have a `nightly_path`.
  VendorFolder nightly_folder(MajorMinor cuda) const;
};

}  // namespace gpustack
