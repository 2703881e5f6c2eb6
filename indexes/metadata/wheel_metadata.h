#pragma once

#include "indexes/outcome.h"
#include "resolver/project_page.h"
#include "system/http/client.h"

namespace gpustack {

constexpr std::size_t metadata_size_limit = std::size_t{16} << 20;

/// The text of a wheel's METADATA, or empty when the wheel is sound and has none. It comes from the sidecar
/// if the page announces one and that is right, else from as little of the wheel as the server allows.
void fetch_wheel_metadata(HttpClient& http, const PublishedFile& wheel, Done<std::string> done);
/// Waits for it, and throws its failure.
std::string read_wheel_metadata(HttpClient& http, const PublishedFile& wheel);

}  // namespace gpustack
