#pragma once

// Every call of uv is made here, so that each sees the settings that are meant for it and no others.
// uv_options.toml says which those are. uv is GPU_STACK_UV, else beside our executable, else on PATH. An
// Error names a missing uv, or one that is too old.

#include "system/process/process.h"

namespace gpustack {

/// What uv is told of a project.
struct UvScope {
  /// Empty for the one around the current folder.
  fs::path root;

  /// The settings that hold outside the project too, as the text of a uv.toml.
  std::string settings;
  /// For the manifest's indexes, and --offline.
  VariableChanges variables;
};

/// uv, to run on the project as the user would, but on no environment other than the project's own.
Process uv_on_project(const UvScope& scope, std::vector<std::string> arguments);

/// uv for gpustack's own ends, such as `uv pip`. It reads no file of the user's, so it has the project's
/// indexes and build settings, but neither its pins nor [tool.uv.pip].
Process uv_outside_project(const UvScope& scope, std::vector<std::string> arguments);

/// Adds --frozen, and takes away the variables that uv allows only where it may lock.
void freeze(Process& uv);

/// What uv has against the text of a uv.toml, if anything. Nothing where there is no uv to ask.
std::optional<std::string> uvs_complaint_of_settings(const std::string& settings);

/// Text that changes with the uv that would be run.
std::string uv_identity();

/// The address of uv's built-in default index. uv is asked once, and the answer is cached. Unless `offline`,
/// uv may download a Python to answer with.
std::string uv_builtin_index(bool offline);

}  // namespace gpustack
