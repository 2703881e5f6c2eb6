#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "platforms/source_survey.h"
#include "system/descriptor.h"

namespace gpustack {

/// The files at the top of a source tree that say what it needs.
struct SourceFiles {
  std::optional<std::string> pkg_info;
  std::optional<std::string> pyproject;
  /// An sdist of setuptools has the requirements that its maker's build found. No lines means none.
  std::optional<std::string> requires_txt;
  /// Of all its files. Nothing for a folder.
  std::optional<SourceSurvey> survey;
};

/// Picks those files out of a whole archive, and unpacks nothing. `subdirectory` is where the project lies
/// below its one top folder. An Error says what is wrong with the archive, and the caller adds which one it
/// was.
SourceFiles read_source_archive(const Descriptor& archive, const std::string& subdirectory = {});

/// Gathers an archive as it is downloaded, because libarchive asks for bytes where libcurl hands them
/// over.
class SourceDownload {
 public:
  void add(std::string_view bytes);
  /// After the last byte.
  SourceFiles files() const { return read_source_archive(file_); }
  /// PKG-INFO, if it has arrived. This reads all that came so far.
  std::optional<std::string> early_pkg_info() const;

 private:
  /// Made at the first byte, as hundreds of downloads may be waiting for their turn.
  Descriptor file_;
};

}  // namespace gpustack
