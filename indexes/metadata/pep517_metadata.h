#pragma once

#include <functional>
#include <string>
#include <vector>

#include "indexes/metadata/source_archive.h"
#include "specs/version.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {

/// A source tree on this machine, packed or not.
struct LocalSource {
  /// An archive or a folder.
  fs::path path;
  /// Where the project lies below that.
  std::string subdirectory;
  /// Empty when it is not known.
  std::string name;
  /// What messages call it.
  std::string label;
  /// uv's `no-build` does not hold for it, as for the user's own folders.
  bool is_always_built = false;
};

SourceFiles read_source_files(const LocalSource& source);

/// Puts questions to a source tree's PEP 517 backend. uv sets up the build environment and makes the calls,
/// through pep517_backend.py. A failure is thrown with the end of the backend's output.
class BuildBackend {
 public:
  /// Gives uv with these arguments, set to find the backend's own requirements.
  using UvLauncher = std::function<Process(std::vector<std::string> arguments)>;

  /// Unpacks an archive, which is not needed afterwards. The questions may be put from another thread.
  BuildBackend(LocalSource source, UvLauncher uv);

  /// `build-system.requires`, or PEP 517's default. It runs nothing.
  const std::vector<std::string>& declared_requirements() const { return declared_; }
  /// What the backend needs besides those, for a wheel or for an editable install.
  std::vector<std::string> more_requirements() const;
  /// The text of METADATA, with this Python if the machine has it.
  std::string metadata(const Version& python) const;

 private:
  std::string ask(const std::string& question, const std::vector<std::string>& flags,
                  const std::string& failure, std::vector<std::string> hints) const;

  LocalSource source_;
  UvLauncher uv_;
  TemporaryFolder folder_;
  std::vector<std::string> declared_;
};

}  // namespace gpustack
