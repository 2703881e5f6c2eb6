#pragma once

#include <string>
#include <variant>
#include <vector>

#include "recipes/build/prerequisites.h"
#include "system/process/process.h"

namespace gpustack {

struct DownloadAction {
  std::string url;
  fs::path to;
  std::string sha256;
};

/// Drops the archive's one top folder, if it has one.
struct UnpackAction {
  fs::path archive;
  fs::path to;
  /// To check first, or empty.
  std::string sha256;
};

struct CopyAction {
  fs::path from;
  fs::path to;
  /// So many folders above `to` get links to what lies in those above `from`, for paths such as ../common.
  int levels_around = 0;
};

struct WriteAction {
  fs::path to;
  std::string content;
};

/// The edits' placeholders are filled in already.
struct EditAction {
  fs::path source;
  std::vector<SourceEdit> edits;
};

/// Gives a folder from NVIDIA's wheels the lib64 and the unversioned library names that build systems expect.
struct LinkAction {
  fs::path root;
};

/// Doing it again after an interruption is harmless.
struct BuildStep {
  /// "fetch the source". Several steps in a row may share one.
  std::string name;
  std::variant<Process, DownloadAction, UnpackAction, CopyAction, WriteAction, EditAction, LinkAction> action;
};

/// All that a build will do. `--dry-run` prints it, and the runner follows it.
struct BuildPlan {
  fs::path work;
  fs::path source;
  std::vector<BuildStep> steps;
  /// How many of them come before the recipe's own.
  std::size_t preparations = 0;
  /// Its last part may hold one `*`.
  fs::path wheel;
};

BuildPlan plan_build(const BuildRequest& request, const BuildSetup& setup);

/// Steps that leave a git source, with its submodules, in `folder`.
std::vector<BuildStep> git_steps(const BuildRequest& request, const fs::path& folder);
/// The name that a source has as one file, in the work folder or in a bundle.
std::string source_archive_name(const RecipeSource& source);

/// What to ask uv for: the compiler when it comes from wheels, and the libraries that always do.
std::vector<std::string> nvidia_requirements(const BuildRequest& request, bool with_compiler);
/// The wheels of the libraries that a CUDA 12 toolkit lacks.
std::vector<std::string> borrowed_requirements(const BuildRequest& request, const CudaToolkit& toolkit);
std::vector<std::string> tool_requirements(const BuildRequest& request);

/// Shell lines for each step. What gpustack does by itself is a comment. A variable that an earlier line set
/// is not set again.
std::vector<std::vector<std::string>> describe_plan(const BuildPlan& plan);

}  // namespace gpustack
