#pragma once

#include "cli/command.h"

/// What options take.
namespace gpustack::takes {

ValueKind file();
ValueKind folder();
/// A path, or a name that uv or PATH knows.
ValueKind python();
ValueKind hardware();
ValueKind framework();
/// Of the project's manifest.
ValueKind target();
/// Of the project's lock, or one of `others`.
ValueKind package(const Option::Values& others = {});
/// Of the project's workspace.
ValueKind extra();
ValueKind group();
ValueKind one_of(std::string name, const Option::Values& words);

}  // namespace gpustack::takes
