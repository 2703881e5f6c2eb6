#pragma once

#include <string>

#include "project/manifest.h"
#include "project/settings/uv_settings.h"

namespace gpustack {

/// The index to ask in this one's place, which is its proxy if it has one. Its address is added to `http`.
Index reach_index(const ConfiguredIndex& configured, const UvSettings& settings, HttpSettings& http);

/// Whether the variables of this name are those of an index of the user's on another origin than `url`.
bool is_name_taken(const UvSettings& settings, std::string_view name, std::string_view url);

/// Sets the request's indexes, flat indexes and vendors from uv's settings and the manifest, and adds their
/// addresses to `http`. False when nothing names a default index, which leaves uv's built-in one to add.
bool choose_indexes(const UvSettings& settings, const Manifest& manifest, Request& request,
                    HttpSettings& http);

}  // namespace gpustack
