#pragma once

#include <string>

#include "project/manifest.h"
#include "project/settings/uv_settings.h"

namespace gpustack {

/// The index to ask in this one's place, which is its proxy if it has one. Credentials are added to `http`.
Index reach_index(const ConfiguredIndex& configured, const UvSettings& settings, HttpSettings& http);

/// Sets the request's indexes, flat indexes and vendors from uv's settings and the manifest, and adds their
/// credentials to `http`. False when nothing names a default index, which leaves uv's built-in one to add.
bool choose_indexes(const UvSettings& settings, const Manifest& manifest, Request& request,
                    HttpSettings& http);

}  // namespace gpustack
