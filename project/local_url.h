#pragma once

#include <string>
#include <string_view>

#include "system/http/file_url.h"

namespace gpustack {

/// The path in a file: URL. Any other text is a path already.
fs::path path_named_by(std::string_view url);
/// `path` from `base`, without dots or a trailing slash.
fs::path path_from(const fs::path& base, const fs::path& path);

/// The URL as a committed file may hold it: without secrets and, when it names a file in or beside the
/// project, relative to `root`, as in "file:wheels/a.whl". An empty root leaves file URLs alone.
std::string portable_url(std::string_view url, const fs::path& root);
/// Undoes portable_url.
std::string absolute_url(std::string_view url, const fs::path& root);

}  // namespace gpustack
