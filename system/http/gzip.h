#pragma once

#include "system/http/client.h"

namespace gpustack {

/// Inflates a body that came in gzip, within the request's size limit. libcurl would do it with zlib, on the
/// thread that drives all transfers, where it took a fifth of the processor time of a cold solve.
void decode_body(const HttpRequest& request, HttpResponse& response);

}  // namespace gpustack
