#pragma once

#include "resolver/project_page.h"
#include "system/http/client.h"

namespace gpustack {

/// Streams the whole file. What is plainly not that file, such as a login page or half of it, is an Error,
/// because a wrong hash in a lock would fail only much later.
std::string compute_file_digest(HttpClient& http, const PublishedFile& file, Reporter& reporter);

}  // namespace gpustack
