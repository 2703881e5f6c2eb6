#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fs.h"
#include "specs/version.h"

namespace gpustack {

/// An installed distribution, as the name of its .dist-info folder gives it.
struct Distribution {
  /// Normalized.
  std::string name;
  Version version;
  /// The .dist-info folder. Its parent is the folder that it was installed into.
  fs::path info;

  /// "torch 2.11.0".
  std::string to_string() const;
};

/// A line of a distribution's RECORD.
struct RecordedFile {
  /// Relative to the folder that it was installed into.
  std::string path;
  std::optional<std::uint64_t> size;
  /// "sha256=" and the digest in base64, or empty.
  std::string hash;
};

/// Empty when it has no RECORD.
std::vector<RecordedFile> recorded_files(const Distribution& distribution);

/// Where a base is on this machine.
struct BaseLocation {
  fs::path python;
  /// Those with its packages, in the order that its Python searches.
  std::vector<fs::path> folders;

  bool operator==(const BaseLocation&) const = default;
};

/// A Python environment: a venv, conda's, or a system's.
struct PythonEnvironment {
  /// Absolute, and not resolved: a venv is known by the path that its interpreter is called by.
  fs::path python;
  Version python_version;
  /// Where packages are installed, in the order that Python searches.
  std::vector<fs::path> site_folders;
  /// The one among them that installers write to.
  fs::path own_folder;
  /// Where Python.h belongs.
  fs::path headers;
  /// Sorted by name. One that is installed twice is there twice, the one that Python finds first.
  std::vector<Distribution> distributions;

  /// The base that `gpustack sync` has laid it on. Its folders are the last of `site_folders`.
  std::optional<BaseLocation> base;

  const Distribution* find(std::string_view name) const;
  bool is_of_base(const Distribution& distribution) const;
  PythonEnvironment without_base() const;
};

/// Those that are installed in one folder.
std::vector<Distribution> distributions_in(const fs::path& folder);

/// Puts a folder before the others, unless it is the base's.
void add_site_folder(PythonEnvironment& environment, const fs::path& folder);

/// From an interpreter, its name on PATH, or an environment's folder. A plain venv is read without running
/// its Python; any other interpreter is asked where its packages are. An Error when there is none.
PythonEnvironment read_environment(const fs::path& python_or_folder);

/// Always asks the interpreter, as only that knows what its start-up files add.
PythonEnvironment ask_for_environment(const fs::path& python_or_folder);
/// The same interpreter with these folders alone.
PythonEnvironment with_folders(PythonEnvironment environment, std::vector<fs::path> folders);

}  // namespace gpustack
