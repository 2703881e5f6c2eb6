#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/fs.h"
#include "base/reporter.h"
#include "system/http/login.h"

namespace gpustack {

struct HttpSettings {
  bool offline = false;
  /// Cached pages are checked with the server even when they are fresh.
  bool refresh = false;
  LoginSettings logins;
  /// From uv's configuration. Where these are empty, the usual variables count.
  std::string http_proxy;
  std::string https_proxy;
  std::vector<std::string> no_proxy;
  /// uv's `allow-insecure-host`: hosts whose certificates the user has chosen not to check.
  std::vector<std::string> insecure_hosts;
  std::size_t concurrent_downloads = 100;
};

struct HttpResponse;

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  /// "0-99", "100-", or "-65536" for the last bytes. A server may ignore it and answer 200.
  std::string range;
  /// A longer body is a fault, unless it goes to `on_data`.
  std::size_t size_limit = std::size_t{256} << 20;
  /// Takes the body of a 200 or 206 answer piece by piece, instead of HttpResponse::body, with the piece's
  /// offset in the whole file. It sees no byte twice, even across retries. False ends the transfer early.
  /// It must not call the client. What it throws becomes the transfer's fault.
  std::function<bool(std::uint64_t offset, std::string_view bytes)> on_data;
  /// Is told the size of the whole file that goes to `on_data`, and how far it has come.
  Activity* activity = nullptr;
  /// For pages. Files must arrive as they are stored.
  bool accepts_compression = false;
  /// Works on the response before the caller is told of it, perhaps on another thread. An Error that it
  /// throws becomes the result.
  std::function<void(HttpResponse&)> digest;
  /// Statuses that are answers, though they would be retried.
  std::vector<int> final_statuses;
  /// The host may well be out of reach: connecting gets one short try.
  bool gives_up_quickly = false;
  /// Somebody is waiting for it, so it goes before those that are queued.
  bool goes_first = false;
};

struct HttpResponse {
  int status = 0;
  /// After redirects.
  std::string url;
  /// Names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;
  /// Only the closing of the connection marked the body's end, so it may be cut short.
  bool may_be_cut = false;

  /// Empty when absent.
  std::string_view header(const std::string& name) const;
  /// Where the body starts in the whole file, which is 0 unless the status is 206.
  std::uint64_t offset() const;
  /// The size of the whole file, if the server says.
  std::optional<std::uint64_t> whole_size() const;
};

/// "cannot fetch URL: the server answered 403", with the likely cure.
Error status_error(std::string_view url, int status);

/// How servers turn down a range. The whole file may still be had.
bool may_refuse_range(int status);

/// A response with any status but those that are retried (408, 429, 5xx), or an Error with the URL and cause.
using HttpResult = std::variant<HttpResponse, Error>;

/// Concurrent transfers on one connection pool, with retries, netrc, proxies and private CAs.
/// It reads file: URLs too. It costs nothing until the first request. One thread at a time may use it.
class HttpClient {
 public:
  HttpClient(HttpSettings settings, Reporter& reporter);
  ~HttpClient();

  /// False where the user has limited the downloads at a time. Then this client must make them all.
  bool may_have_company();
  /// A client for another thread. It shares the logins, and must not outlive this one.
  std::unique_ptr<HttpClient> sibling();

  const HttpSettings& settings() const;

  /// From now on, a request for this link without its secrets gets them.
  void remember_login(std::string_view link);

  /// `done` is called from inside a later wait(), fetch() or download(), and may start more.
  void start(HttpRequest request, std::function<void(HttpResult)> done);
  /// Does all that can be done without waiting, but calls nobody.
  void advance();
  /// Runs until at least one transfer has finished. False when there was none to wait for.
  bool wait();
  /// It is called while waiting, and may end the wait with an exception.
  void set_checkpoint(std::function<void()> checkpoint);
  void pass_checkpoint() const;
  /// Whether a request that `gives_up_quickly` has failed to connect to this URL's host.
  bool is_unreachable(std::string_view url) const;

  /// Waits for this one request, while the others go on. A fault is thrown.
  HttpResponse fetch(HttpRequest request);
  /// Saves a file, resuming a partial download. It appears only when whole and, if a digest is given, right.
  void download(const std::string& url, const fs::path& path, std::string_view sha256);

 private:
  struct Transfers;
  std::unique_ptr<Transfers> transfers_;
};

}  // namespace gpustack
