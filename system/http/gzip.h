#pragma once

#include "system/http/client.h"

namespace gpustack {

/// Inflates a body that came in gzip, within the request's size limit. libcurl would do it with zlib, at a
/// third of the speed and on the thread that drives all transfers.
void decode_body(const HttpRequest& request, HttpResponse& response);

}  // namespace gpustack
