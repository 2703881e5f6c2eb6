#pragma once

#include <filesystem>

#include "indexes/metadata/build_scope.h"
#include "indexes/metadata/source_archive.h"
#include "specs/version.h"

namespace gpustack {

/// A source tree on this machine, packed or not.
struct LocalSource {
  /// An archive or a folder.
  std::filesystem::path path;
  /// Where the project lies below that.
  std::string subdirectory;
  /// Empty when it is not known.
  std::string name;
  /// What messages call it.
  std::string label;
  bool is_users_folder = false;
};

SourceFiles read_source_files(const LocalSource& source);

/// The text of METADATA as the source's build backend gives it. uv sets up the build environment and calls
/// the backend, with this Python if the machine has it. A failure is thrown with the end of the backend's
/// output.
std::string prepare_metadata(const LocalSource& source, const Version& python, const BuildScope& scope,
                             bool offline);

}  // namespace gpustack
