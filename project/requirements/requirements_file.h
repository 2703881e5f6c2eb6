#pragma once

// pip's requirements files. `uv add -r` cannot stand in for this reader: it drops the index lines, copies
// logins, and fetches a source even where `#egg=` names it.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fs.h"
#include "specs/requirement.h"

namespace gpustack {

constexpr std::string_view requirements_file_name = "requirements.txt";

/// A line that asks for a package.
struct RequirementLine {
  /// The name is empty for a bare address or folder that does not show it. The URL may hold a login.
  Requirement requirement;
  /// Of a local folder or archive. Absolute.
  fs::path path;
  bool is_editable = false;
  /// "file:line".
  std::string place;
};

/// An option such as `--index-url`, by its long name.
struct PipOption {
  std::string name;
  /// It may hold a login. A local `--find-links` is an absolute path.
  std::string value;
  std::string place;
};

/// A file and all that it includes.
struct RequirementsFile {
  std::vector<RequirementLine> requirements;
  std::vector<RequirementLine> constraints;
  std::vector<PipOption> options;
  /// The comments before its first other line.
  std::string heading;
};

/// Gives a file's content, or nothing where there is none.
using RequirementsSource = std::function<std::optional<std::string>(const fs::path&)>;

/// Reads up to 256 files and 16 MiB in all. `file` and `root` are absolute. Packages' paths start at `root`,
/// where pip would be run. An Error has the file and the line, and no secret.
RequirementsFile parse_requirements_file(const fs::path& file, const fs::path& root,
                                         const RequirementsSource& source);
/// From disk. It also names each local folder whose own files state its name.
RequirementsFile read_requirements_file(const fs::path& file, const fs::path& root);

}  // namespace gpustack
