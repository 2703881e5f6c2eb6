#pragma once

#include "system/http/client.h"

namespace gpustack {

/// The file: URL of a path, made absolute.
std::string file_url_of(const fs::path& path);
/// Nothing for any other kind of URL.
std::optional<fs::path> path_of_file_url(std::string_view url);

/// Answers a request for a local file as a web server would, ranges and 404 included.
HttpResult serve_local_file(const fs::path& path, const HttpRequest& request);

}  // namespace gpustack
