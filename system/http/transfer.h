#pragma once

#include <array>

#include "system/http/network.h"

namespace gpustack {

/// One request, through all its redirects and retries. Each attempt is one libcurl handle.
class Transfer {
 public:
  using Duration = std::chrono::steady_clock::duration;

  Transfer(HttpRequest request, Network& network, Reporter& reporter);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  /// Call it before the first attempt. An Error when the login that the URL needs cannot be had.
  std::optional<Error> choose_login(Credentials::Asked asked);
  CURL* begin_attempt();
  /// Counts time spent waiting on the network. True when the attempt has been silent for too long.
  bool has_stalled(Duration waited);
  /// The result, or how long to pause before the next attempt.
  std::variant<HttpResult, Duration> end_attempt(CURLcode code);

  /// Null between attempts.
  CURL* handle() const { return handle_; }
  const HttpRequest& request() const { return request_; }
  bool found_host_unreachable() const { return unreachable_; }
  /// What became of the last attempt, for --verbose.
  const std::string& outcome() const { return outcome_; }

 private:
  static std::size_t on_header(char* bytes, std::size_t, std::size_t size, void* transfer) noexcept;
  static std::size_t on_body(char* bytes, std::size_t, std::size_t size, void* transfer) noexcept;
  void take_header(std::string_view line);
  bool take_body(std::string_view bytes);
  bool stream(std::string_view bytes);

  std::string range_to_ask() const;
  bool is_connected() const;
  std::chrono::seconds silence_limit() const;
  void release_handle();

  std::variant<HttpResult, Duration> after_fault(CURLcode code, bool connected);
  std::variant<HttpResult, Duration> after_response();
  std::variant<HttpResult, Duration> retry_or_fail(std::vector<std::string> hints, Duration least_pause = {});
  Error failure(std::string_view cause, std::vector<std::string> hints = {}) const;

  HttpRequest request_;
  Network& network_;
  Reporter& reporter_;
  std::string url_;
  std::optional<Login> login_;
  Credentials::Asked asked_ = Credentials::Asked::no;
  std::size_t redirects_ = 0;
  std::size_t retries_ = 0;
  bool needs_new_connection_ = false;
  bool unreachable_ = false;
  std::string outcome_;
  /// The offset of the first byte that `on_data` has not seen, once it has seen any.
  std::optional<std::uint64_t> streamed_to_;

  // Of the current attempt.
  CURL* handle_ = nullptr;
  curl_slist* header_list_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> curl_message_{};
  HttpResponse response_;
  std::uint64_t received_ = 0;
  std::uint64_t newly_streamed_ = 0;
  Duration silence_{};

  bool stopped_by_reader_ = false;
  std::optional<Error> abandoned_;
};

}  // namespace gpustack
