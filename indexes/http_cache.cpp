// An entry is four lines (when it was fetched, until when it is fresh, ETag, Last-Modified), then the value.
#include "indexes/http_cache.h"

#include <ctime>

#include "base/dates.h"
#include "base/text.h"
#include "specs/ascii.h"

namespace gpustack {
namespace {

struct KeptResponse {
  std::int64_t fetched = 0;
  std::int64_t fresh_until = 0;
  std::string_view etag;
  std::string_view last_modified;
  SharedBytes value;
};

/// Zero for what is no number. RFC 9111 caps lifetimes likewise.
std::int64_t seconds_in(std::string_view text, std::uint64_t most = std::uint64_t{1} << 31) {
  return static_cast<std::int64_t>(std::min(parse_number(text).value_or(0), most));
}

std::optional<KeptResponse> read_kept_response(const Cache& cache, const std::string& key) {
  std::optional<SharedBytes> entry = cache.map(key);
  if (!entry) return std::nullopt;
  const auto line = [&] {
    const std::string_view text = take_while(entry->bytes, [](char letter) { return letter != '\n'; });
    take_prefix(entry->bytes, "\n");
    return text;
  };
  return KeptResponse{seconds_in(line(), INT64_MAX), seconds_in(line(), INT64_MAX), line(), line(), *entry};
}

void keep_response(const Cache& cache, const std::string& key, KeptResponse kept,
                   const HttpResponse& response) {
  kept.fetched = std::time(nullptr);
  kept.fresh_until = kept.fetched + freshness_of(response, kept.fetched);
  std::string lines =
      fmt::format("{}\n{}\n{}\n{}\n", kept.fetched, kept.fresh_until, kept.etag, kept.last_modified);
  cache.write(key, std::move(lines).append(kept.value.bytes));
}

}  // namespace

std::int64_t freshness_of(const HttpResponse& response, std::int64_t now) {
  std::optional<std::int64_t> lifetime;
  for (std::string_view directive : split(response.header("cache-control"), ',')) {
    directive = trim(directive);
    if (equals_ignoring_case(directive, "no-cache") || equals_ignoring_case(directive, "no-store")) return 0;
    if (take_prefix(directive, "max-age="))
      lifetime = seconds_in(replace_all(std::string(directive), "\"", ""));
  }
  if (!lifetime) {
    const std::int64_t date = parse_http_date(response.header("date")).value_or(now);
    lifetime = parse_http_date(response.header("expires")).value_or(date) - date;
  }
  return std::max<std::int64_t>(0, *lifetime - seconds_in(response.header("age")));
}

void fetch_through_cache(HttpClient& http, const Cache& cache, std::string key, HttpRequest request,
                         const CacheRules& rules, Digest digest, Done<SharedBytes> done) {
  const bool is_local = request.url.starts_with("file:");
  // What was kept under other rules has another lifetime.
  key += rules.cache_control;
  const std::optional<KeptResponse> kept = is_local ? std::nullopt : read_kept_response(cache, key);
  if (kept) {
    const std::int64_t now = std::time(nullptr);
    const bool is_fresh = kept->fetched <= now && now < kept->fresh_until && !http.settings().refresh;
    if (is_fresh || http.settings().offline) return done(kept->value);
    if (!kept->etag.empty()) {
      request.headers.push_back(fmt::format("If-None-Match: {}", kept->etag));
    } else if (!kept->last_modified.empty()) {
      request.headers.push_back(fmt::format("If-Modified-Since: {}", kept->last_modified));
    }
  }
  // A CDN on the way may hold an old copy too.
  if (http.settings().refresh) request.headers.emplace_back("Cache-Control: max-age=0");

  const auto use = [=, digest = std::move(digest)](HttpResponse& response) {
    if (!rules.cache_control.empty()) response.headers["cache-control"] = rules.cache_control;
    if (response.status == 304 && kept) {
      if (freshness_of(response, std::time(nullptr)) > 0) keep_response(cache, key, *kept, response);
      return kept->value;
    }
    const Digested digested = digest(response);
    KeptResponse fresh = {.value = digested.value};
    if (response.status == 200) {
      fresh.etag = response.header("etag");
      fresh.last_modified = response.header("last-modified");
    }
    const bool may_store = rules.ignores_no_store ||
                           lower(response.header("cache-control")).find("no-store") == std::string::npos;
    if (!is_local && !digested.needs_secret && may_store) keep_response(cache, key, fresh, response);
    return fresh.value;
  };
  const auto value = std::make_shared<SharedBytes>();
  request.digest = [use, value](HttpResponse& response) {
    *value = use(response);
    response.body = std::string();
  };
  http.start(std::move(request), [value, done = std::move(done)](const HttpResult& result) {
    const Error* fault = std::get_if<Error>(&result);
    fault != nullptr ? done(*fault) : done(*value);
  });
}

}  // namespace gpustack
