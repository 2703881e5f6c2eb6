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

/// The fields that a source gives of itself, and the one that gpustack puts beside them.
std::string published_fields(std::string_view text);
std::string survey_field(const SourceSurvey& survey);

/// A large sdist may be left once its PKG-INFO has told all. It then has no survey.
enum class SdistRead { until_known, whole };

/// The sdist's static metadata, or else its name and version in a form that promises nothing more.
void fetch_sdist_metadata(HttpClient& http, const PublishedFile& sdist, SdistRead read,
                          Done<std::string> done);

/// The normalized name and the version in the name of a wheel or an sdist.
std::optional<std::pair<std::string, Version>> release_of_file(const std::string& file_name);

}  // namespace gpustack
