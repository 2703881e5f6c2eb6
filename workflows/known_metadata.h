#pragma once

#include <optional>
#include <string>

#include "project/project.h"

// What a project already knows of a source's requirements, as the text of a METADATA file.

namespace gpustack {

/// From the user's `dependency-metadata`. For a source, uv takes only an entry with a version.
std::optional<std::string> declared_metadata_text(const Project& project, const std::string& name);

/// From uv.lock: of an index's release, or with no `version`, of the user's source. For a release, uv keeps
/// the names that it requires, but not their bounds.
std::optional<std::string> recorded_metadata_text(const fs::path& root, const std::string& name,
                                                  const std::string& version);

}  // namespace gpustack
