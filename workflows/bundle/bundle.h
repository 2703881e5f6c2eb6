#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "project/project.h"
#include "system/process/process.h"
#include "workflows/build/recipe_builds.h"
#include "workflows/install_source.h"

namespace gpustack {

/// A folder with all that one target needs, for a machine that has no network.
struct Bundle {
  /// Absolute.
  fs::path folder;

  /// The locked wheels and source archives.
  fs::path packages() const { return folder / "packages"; }
  /// What building those archives, and the project itself, takes.
  fs::path build_tools() const { return folder / "build-tools"; }
  fs::path recipes() const { return folder / "recipes"; }
  /// Where a package's file belongs. Empty for a local one, which travels with the project.
  fs::path file_of(const std::string& name, const InstallSource& source) const;
};

struct BundledFile {
  /// Below the bundle's folder.
  fs::path path;
  std::uint64_t size = 0;
};

/// Works for any target on any machine. Files that are already there and right are kept, and partial ones
/// are resumed.
std::vector<BundledFile> write_bundle(const Project& project, const LockedTarget& target,
                                      const Bundle& bundle, Reporter& reporter);

/// An Error when `folder` is not a bundle.
Bundle open_bundle(const fs::path& folder);

/// The options with which ensure_recipes_built() takes all that it needs from the bundle.
BuildOptions building_from(const Bundle& bundle, BuildOptions options);

/// Does what `uv_sync` would, with files from the bundle and no network, once the recipes are built.
/// `uv_sync` is the whole `uv sync` command with its Python and its group and extra flags, but without
/// --locked, --frozen or --reinstall-package. It makes the project's environment if need be. A missing or
/// damaged file is an Error before anything is changed. Afterwards, uv finds the environment up to date.
void install_from_bundle(const Project& project, const LockedTarget& target, const Bundle& bundle,
                         Process uv_sync, const std::vector<std::string>& reinstall, Reporter& reporter);

}  // namespace gpustack
