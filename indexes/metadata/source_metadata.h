#pragma once

#include "indexes/metadata/source_archive.h"
#include "indexes/outcome.h"
#include "resolver/project_page.h"
#include "system/http/client.h"

// What a source tree says of itself without running its code. Metadata is passed about as the text of a
// METADATA file, which is what the cache holds.

namespace gpustack {

/// Nothing when only the build backend can tell. `version` stands in for a dynamic one, unless it is empty.
std::optional<std::string> static_metadata(const SourceFiles& files, std::string_view version);

/// The sdist's static metadata, or else its name and version in a form that promises nothing more.
void fetch_sdist_metadata(HttpClient& http, const PublishedFile& sdist, Done<std::string> done);

/// The normalized name and the version in the name of a wheel or an sdist.
std::optional<std::pair<std::string, Version>> release_of_file(const std::string& file_name);

}  // namespace gpustack
