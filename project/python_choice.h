#pragma once

#include <optional>
#include <string_view>

#include "project/lock/lock.h"
#include "project/manifest.h"

namespace gpustack {

/// A CPython release as people write it: "3.12", "3.12.4", "python3.12", "cp312", "cpython@3.12".
std::optional<Version> parse_python(std::string_view text);

/// An Error when a request in uv's words is for a free-threaded or debug build, or for another
/// implementation. A path is judged by the name of the program that it leads to.
void require_standard_python(std::string_view request, std::string_view named_by);

/// The environment that a `.venv` stands for: itself, or the one that it names if it is a file (PEP 832).
fs::path follow_venv_redirect(const fs::path& venv);

/// The first two numbers of the Python that uv finds from `folder` for `request`, which may be empty.
std::optional<Version> python_that_uv_finds(const fs::path& folder, const std::string& request);

/// What the project's .python-version names, if that is a version.
std::optional<Version> pinned_python(const fs::path& root);

/// Gives each target that has no Python that of the project's .python-version, else the old lock's, else the
/// one that uv would take on this machine. An Error when a target's Python is outside `requires_python`.
void choose_pythons(Manifest& manifest, const fs::path& root, const std::optional<Lock>& lock,
                    const Specifiers& requires_python);

}  // namespace gpustack
