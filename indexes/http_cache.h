#pragma once

#include "indexes/outcome.h"
#include "system/cache.h"
#include "system/http/client.h"

namespace gpustack {

struct Digested {
  SharedBytes value;
  /// It is of no use without a secret that came with it, so it is not kept.
  bool needs_secret = false;
};

struct CacheRules {
  /// As the members of Index that have these names.
  std::string cache_control;
  bool ignores_no_store = false;
};

/// Turns a response, of any status, into the bytes to keep, or throws. Another thread may call it.
using Digest = std::function<Digested(const HttpResponse&)>;

/// Gives what `digest` made of the resource. That is kept under `key`, and used again while Cache-Control
/// says that it is fresh, when the server says that it is unchanged, and always when offline. A server that
/// fails is never papered over with a stale copy.
void fetch_through_cache(HttpClient& http, const Cache& cache, std::string key, HttpRequest request,
                         const CacheRules& rules, Digest digest, Done<SharedBytes> done);

/// For how many more seconds a private cache may use the response without asking, by RFC 9111.
std::int64_t freshness_of(const HttpResponse& response, std::int64_t now);

}  // namespace gpustack
