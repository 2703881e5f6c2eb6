#include "system/http/transfer.h"

#include <utility>

#include "base/activity.h"
#include "base/dates.h"
#include "base/text.h"
#include "base/url.h"

namespace gpustack {
namespace {

constexpr std::size_t most_redirects = 10;
constexpr std::size_t most_headers = 1000;
constexpr std::chrono::milliseconds first_pause(250);
constexpr std::chrono::seconds longest_retry_after(60);
constexpr std::chrono::seconds quick_connect_limit(3);
/// A stream that got this much further has earned its retries back.
constexpr std::uint64_t real_progress = std::uint64_t{1} << 20;

bool is_certificate_fault(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
}

std::chrono::seconds retry_after(const HttpResponse& response) {
  const std::string_view value = response.header("retry-after");
  if (const auto seconds = parse_number(value))
    return std::chrono::seconds(std::min<std::uint64_t>(*seconds, 1U << 30));
  const std::int64_t now = std::time(nullptr);
  return std::chrono::seconds(
      std::clamp<std::int64_t>(parse_http_date(value).value_or(now) - now, 0, 1 << 30));
}

}  // namespace

Transfer::Transfer(HttpRequest request, Network& network, Reporter& reporter)
    : request_(std::move(request)), network_(network), reporter_(reporter), url_(request_.url) {}

Transfer::~Transfer() { release_handle(); }

void Transfer::release_handle() {
  if (handle_ == nullptr) return;
  libcurl().easy_cleanup(std::exchange(handle_, nullptr));
  libcurl().slist_free_all(std::exchange(header_list_, nullptr));
}

std::string Transfer::range_to_ask() const {
  if (!streamed_to_) return request_.range;
  const std::size_t dash = request_.range.find('-');
  const auto last =
      dash == 0 || request_.range.empty() ? std::nullopt : parse_number(request_.range.substr(dash + 1));
  return last && *last >= *streamed_to_ ? fmt::format("{}-{}", *streamed_to_, *last)
                                        : fmt::format("{}-", *streamed_to_);
}

std::optional<Error> Transfer::choose_login(Credentials::Asked asked) {
  asked_ = asked;
  try {
    login_ = network_.credentials().login_for(url_, request_.url, asked);
  } catch (const Error& error) {
    return failure(error.what(), error.hints());
  }
  return std::nullopt;
}

CURL* Transfer::begin_attempt() {
  const Curl& curl = libcurl();
  handle_ = curl.easy_init();
  if (handle_ == nullptr) throw std::bad_alloc();
  response_ = {.url = without_secrets(url_)};
  received_ = newly_streamed_ = 0;
  silence_ = {};
  curl_message_[0] = '\0';

  const auto set = [&](CURLoption option, auto value) { curl.easy_setopt(handle_, option, value); };
  // Pages in the wild leave spaces and other letters in their links unescaped.
  const std::string address = network_.credentials().address_of(without_credentials(without_fragment(url_)));
  set(CURLOPT_URL, percent_encode(address, "%/:?=&@+,;!$'()*[]").c_str());
  set(CURLOPT_USERAGENT, GPU_STACK_USER_AGENT);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_BUFFERSIZE, 64L << 10);
  set(CURLOPT_ERRORBUFFER, curl_message_.data());
  set(CURLOPT_HEADERFUNCTION, &Transfer::on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
  set(CURLOPT_WRITEDATA, this);
  // One TLS connection carries all requests if it speaks HTTP/2. Plain HTTP never does, so it need not wait.
  set(CURLOPT_PIPEWAIT, url_.starts_with("https:") ? 1L : 0L);
  set(CURLOPT_FRESH_CONNECT, std::exchange(needs_new_connection_, false) ? 1L : 0L);
#if LIBCURL_VERSION_NUM >= 0x075700
  // Giving up must not wait for a name server that does not answer.
  set(CURLOPT_QUICK_EXIT, 1L);
#endif
  if (request_.accepts_compression) header_list_ = curl.slist_append(nullptr, "Accept-Encoding: gzip");
  if (const std::string range = range_to_ask(); !range.empty()) set(CURLOPT_RANGE, range.c_str());
  for (const std::string& header : request_.headers)
    header_list_ = curl.slist_append(header_list_, header.c_str());
  set(CURLOPT_HTTPHEADER, header_list_);
  network_.configure(handle_, url_, login_);
  return handle_;
}

std::size_t Transfer::on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* transfer) noexcept {
  static_cast<Transfer*>(transfer)->take_header({bytes, size});
  return size;
}

std::size_t Transfer::on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* transfer) noexcept {
  auto& self = *static_cast<Transfer*>(transfer);
  try {
    if (self.take_body({bytes, size})) return size;
  } catch (const Error& error) {
    self.abandoned_ = error;
  } catch (const std::exception& error) {
    self.abandoned_ = self.failure(error.what());
  }
  return size + 1;
}

void Transfer::take_header(std::string_view line) {
  silence_ = {};
  if (line.starts_with("HTTP/")) {
    response_.status = static_cast<int>(parse_number(line.substr(line.find(' ') + 1, 3)).value_or(0));
    response_.headers.clear();
    response_.may_be_cut = line.starts_with("HTTP/1");
  } else if (const std::size_t colon = line.find(':');
             colon != std::string_view::npos && response_.headers.size() < most_headers) {
    const std::string name = lower(line.substr(0, colon));
    if (name == "content-length" || name == "transfer-encoding") response_.may_be_cut = false;
    std::string& value = response_.headers[name];
    // It alone, of the headers that we read, is a list that may come in several lines.
    value =
        (name == "cache-control" && !value.empty() ? value + ',' : "").append(trim(line.substr(colon + 1)));
  }
}

bool Transfer::take_body(std::string_view bytes) {
  silence_ = {};
  reporter_.count_received(bytes.size());
  if (request_.on_data && (response_.status == 200 || response_.status == 206)) return stream(bytes);
  const std::uint64_t announced =
      received_ == 0 ? parse_number(response_.header("content-length")).value_or(0) : 0;
  received_ += bytes.size();
  // An error page may well be longer than the few bytes that were asked for.
  const std::uint64_t limit =
      std::max<std::uint64_t>(request_.size_limit, response_.status < 300 ? 0 : 1U << 20);
  if (std::max(announced, received_) > limit) {
    throw failure(fmt::format("the answer is larger than the limit of {}", size_in_words(limit)));
  }
  if (announced != 0) response_.body.reserve(announced);
  response_.body += bytes;
  return true;
}

bool Transfer::stream(std::string_view bytes) {
  const std::uint64_t offset = response_.offset() + received_;
  received_ += bytes.size();
  const std::uint64_t wanted = streamed_to_.value_or(offset);
  if (offset > wanted) throw failure("the server resumed at the wrong place");
  if (offset + bytes.size() <= wanted) return true;
  bytes.remove_prefix(wanted - offset);
  streamed_to_ = wanted + bytes.size();
  if (request_.activity != nullptr) {
    if (newly_streamed_ == 0) request_.activity->size = response_.whole_size().value_or(0);
    request_.activity->done = wanted + bytes.size();
  }
  newly_streamed_ += bytes.size();
  stopped_by_reader_ = !request_.on_data(wanted, bytes);
  return !stopped_by_reader_;
}

bool Transfer::is_connected() const {
  long sent = 0;
  libcurl().easy_getinfo(handle_, CURLINFO_REQUEST_SIZE, &sent);
  long tunnel = 0;
  libcurl().easy_getinfo(handle_, CURLINFO_HTTP_CONNECTCODE, &tunnel);
  curl_off_t ready = 0;
  libcurl().easy_getinfo(handle_, CURLINFO_PRETRANSFER_TIME_T, &ready);
  return response_.status != 0 || (sent > 0 && ready > 0 && tunnel < 300);
}

std::chrono::seconds Transfer::silence_limit() const {
  if (is_connected()) return network_.stall_limit();
  return request_.gives_up_quickly ? std::min(quick_connect_limit, network_.connect_limit())
                                   : network_.connect_limit();
}

bool Transfer::has_stalled(Duration waited) {
  const bool stalled = silence_ >= std::chrono::seconds(1) && silence_ >= silence_limit();
  silence_ += waited;
  return stalled;
}

std::variant<HttpResult, Transfer::Duration> Transfer::end_attempt(CURLcode code) {
  const bool connected = is_connected();
  if (code == CURLE_OK || stopped_by_reader_) {
    outcome_ = fmt::format("the server answered {}", response_.status);
  } else if (code == CURLE_OPERATION_TIMEDOUT) {
    outcome_ = fmt::format("timed out: {} for {} s", connected ? "no data" : "no connection",
                           silence_limit().count());
  } else {
    const std::string_view message = curl_message_.data();
    // It quotes a proxy's address that it cannot read, login and all.
    outcome_ = message.empty() || contains(message, '@') ? libcurl().easy_strerror(code) : message;
  }
  release_handle();
  if (abandoned_) return *abandoned_;
  if (newly_streamed_ >= real_progress) retries_ = 0;
  return code == CURLE_OK || stopped_by_reader_ ? after_response() : after_fault(code, connected);
}

std::variant<HttpResult, Transfer::Duration> Transfer::after_fault(CURLcode code, bool connected) {
  if (is_certificate_fault(code)) {
    return failure(outcome_,
                   {"if a private authority signed the server's certificate, set SSL_CERT_FILE to its own"});
  }
  unreachable_ = request_.gives_up_quickly && !connected && retries_ == 0;
  if (unreachable_ || code == CURLE_URL_MALFORMAT) return failure(outcome_);
  needs_new_connection_ = code == CURLE_OPERATION_TIMEDOUT;
  if (!connected)
    return retry_or_fail({"check the network and any proxy, or use --offline to work from the cache"});
  if (code == CURLE_OPERATION_TIMEDOUT)
    return retry_or_fail({"on a slow network, raise UV_HTTP_TIMEOUT (seconds)"});
  return retry_or_fail({});
}

std::variant<HttpResult, Transfer::Duration> Transfer::after_response() {
  const int status = response_.status;
  const std::string_view location = response_.header("location");
  if (contains(std::array{301, 302, 303, 307, 308}, status) && !location.empty()) {
    const std::string next = resolve_url(response_.url, location);
    if (!is_web_url(next)) return failure("it redirects to an address that is neither http nor https");
    if (++redirects_ > most_redirects) return failure("it redirects too many times");
    url_ = next;
    if (auto error = choose_login(Credentials::Asked::no)) return *error;
    return Duration();
  }
  if (asked_ == Credentials::Asked::no && contains(std::array{401, 403, 404}, status)) {
    const std::optional<Login> sent = login_;
    if (auto error = choose_login(status == 404 ? Credentials::Asked::perhaps : Credentials::Asked::yes))
      return *error;
    if (login_ && login_ != sent) return Duration();
  }
  if (status == 401 && network_.uses_system_store() && (!login_ || login_->password.empty())) {
    return failure("it needs a login, and gpustack does not read the system's store of uv's `native-auth`",
                   {std::string(login_hint)});
  }
  if (login_ && asked_ != Credentials::Asked::no && status < 400)
    network_.credentials().confirm(url_, *login_);
  const bool is_final =
      contains(request_.final_statuses, status) || (!request_.range.empty() && may_refuse_range(status));
  if (!is_final && (status == 408 || status == 429 || status >= 500)) {
    const std::chrono::seconds pause = retry_after(response_);
    if (pause <= longest_retry_after) return retry_or_fail({}, pause);
    return failure(fmt::format("{}, and asks for a pause of {} s", outcome_, pause.count()),
                   {"try again later"});
  }
  // The caller need not know that the whole file came in several parts.
  if (status == 206 && request_.range.empty() && request_.on_data) response_.status = 200;
  return std::move(response_);
}

std::variant<HttpResult, Transfer::Duration> Transfer::retry_or_fail(std::vector<std::string> hints,
                                                                     Duration least_pause) {
  if (retries_ >= network_.retries()) {
    return failure(retries_ == 0 ? outcome_ : fmt::format("{} (tried {} times)", outcome_, retries_ + 1),
                   std::move(hints));
  }
  return std::max<Duration>(least_pause, first_pause * (1 << std::min<std::size_t>(retries_++, 6)));
}

Error Transfer::failure(std::string_view cause, std::vector<std::string> hints) const {
  const bool moved = url_origin(url_) != url_origin(request_.url);
  return Error(fmt::format("cannot fetch {}{}: {}", without_credentials(request_.url),
                           moved ? fmt::format(" (redirected to {})", url_origin(url_)) : "", cause),
               std::move(hints));
}

}  // namespace gpustack
