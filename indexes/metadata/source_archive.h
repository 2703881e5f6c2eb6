#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gpustack {

/// The files at the top of a source tree that say what it needs.
struct SourceFiles {
  std::optional<std::string> pkg_info;
  std::optional<std::string> pyproject;
};

/// Picks those files out of a .tar.gz or .zip as it arrives, and unpacks nothing. An Error says what is wrong
/// with the archive, and the caller adds which one it was.
class SourceArchive {
 public:
  /// `subdirectory` is where the project lies below the archive's one top folder.
  explicit SourceArchive(std::string subdirectory = {});
  ~SourceArchive();

  void add(std::string_view bytes);
  /// What has been found so far.
  const SourceFiles& files() const { return files_; }
  /// After the last byte.
  void finish();

 private:
  class Tar;

  /// Where the content of the member at this path belongs, or null.
  std::optional<std::string>* place_for(std::string_view path);
  void read_zip();

  std::string subdirectory_;
  SourceFiles files_;
  std::unique_ptr<Tar> tar_;
  /// A zip can only be read from its end.
  std::string zip_;
};

}  // namespace gpustack
