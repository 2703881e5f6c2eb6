#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "indexes/metadata/source_archive.h"
#include "platforms/cuda.h"
#include "specs/version.h"
#include "system/files.h"
#include "system/process/uv.h"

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
  /// It is of the user's workspace, whose builds are uv's business alone.
  bool is_member = false;
};

SourceFiles read_source_files(const LocalSource& source);

/// What the project's settings add to one build.
struct BuildAdditions {
  /// Beside `build-system.requires`.
  std::vector<std::string> requirements;
  /// Tables for a pyproject.toml: the sources of both, and their indexes.
  std::string sources;
  /// Of `uv pip`.
  std::vector<std::string> flags;
  /// More requirements, which have `match-runtime`. uv then runs the backend only to install.
  std::vector<std::string> at_runtime_version;
};

/// How a project has uv run build backends.
struct BuildScope {
  UvScope uv;
  /// `tree` is the folder of the source's pyproject.toml.
  std::function<BuildAdditions(const LocalSource& source, const fs::path& tree)> additions;
  /// More lines for the metadata of the tree in a git checkout: one for each source that it gives a
  /// requirement.
  std::function<std::string(std::string_view metadata, const fs::path& checkout, const fs::path& tree)>
      sources_in_checkout;
  /// The metadata that the user gives for a source of this name in `dependency-metadata`, if any.
  std::function<std::optional<std::string>(const std::string& name)> declared;
  /// The metadata that the project's uv.lock records for a package, if any. An sdist's has a `version`.
  std::function<std::optional<std::string>(const std::string& name, const std::string& version)> recorded;
  /// Is told of each ordinary sdist of an index whose backend's answer is taken.
  std::function<void(const std::string& name, const Version& version)> on_sdist;
  /// The settings that may change a backend's answer.
  std::string identity;
};

/// The machine that a GPU package's source will be built for, which its backend is told that it runs on.
struct BackendTarget {
  MajorMinor cuda;
  /// As TORCH_CUDA_ARCH_LIST.
  std::string gpus;
  /// The locked one. Empty where the lock has none.
  std::string torch;

  bool operator==(const BackendTarget&) const = default;
};

/// Puts questions to a source tree's PEP 517 backend. uv sets up the build environment and makes the calls,
/// through pep517_backend.py. A failure is thrown with the line that matters, else with the end of the
/// output.
class BuildBackend {
 public:
  /// Unpacks an archive, which is not needed afterwards. The questions may be put from another thread.
  BuildBackend(LocalSource source, const BuildScope& scope);

  enum class Torch { stand_in, real };
  /// From now on, the backend finds this target's CUDA and torch, and these tools too.
  void pose_as(const BackendTarget& target, Torch torch, const std::vector<std::string>& tools);

  /// `build-system.requires`, or PEP 517's default, and the project's additions. It runs nothing.
  const std::vector<std::string>& declared_requirements() const { return declared_; }
  const BuildAdditions& additions() const { return additions_; }
  /// What the backend needs besides those, for a wheel or for an editable install.
  std::vector<std::string> more_requirements() const;
  /// The text of METADATA, with this Python if the machine has it.
  std::string metadata(const Version& python) const;

 private:
  void write_project(const std::vector<std::string>& requirements) const;
  std::string ask(const std::string& question, const std::vector<std::string>& flags,
                  const std::string& failure, std::vector<std::string> hints) const;

  LocalSource source_;
  UvScope uv_;
  BuildAdditions additions_;
  TemporaryFolder folder_;
  std::vector<std::string> declared_;
  /// The content of source.json.
  Json source_json_;
};

}  // namespace gpustack
