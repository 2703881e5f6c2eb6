#include "system/http/client.h"

#include <fcntl.h>
#include <unistd.h>

#include <deque>
#include <list>

#include "base/activity.h"
#include "base/text.h"
#include "base/url.h"
#include "system/descriptor.h"
#include "system/http/file_url.h"
#include "system/http/finished_transfers.h"
#include "system/http/transfer.h"
#include "system/sha256.h"

namespace gpustack {

struct HttpClient::Transfers {
  using Clock = std::chrono::steady_clock;

  struct Job {
    std::uint64_t number;
    HttpRequest request;
    FinishedTransfers::Callback done;
    std::unique_ptr<Transfer> transfer;
    Clock::time_point next_attempt;
  };

  HttpSettings settings;
  Reporter& reporter;
  std::shared_ptr<Network> network;
  CURLM* multi = nullptr;
  std::uint64_t jobs_started = 0;
  std::deque<Job> queued;
  /// In an attempt, or pausing before the next. A pause keeps its place, which spares a server in trouble.
  std::list<Job> active;
  /// Callbacks run from here, outside libcurl and outside any loop over the lists, so they may do anything.
  FinishedTransfers finished;
  /// Causes by origin.
  std::map<std::string, std::string> unreachable;
  std::function<void()> checkpoint = [] {};

  Transfers(HttpSettings chosen, Reporter& listener) : settings(std::move(chosen)), reporter(listener) {}

  ~Transfers() {
    while (!active.empty()) cancel(active.front().number);
    if (multi != nullptr) libcurl().multi_cleanup(multi);
  }

  void cancel(std::uint64_t number) {
    const auto is_it = [&](const Job& job) { return job.number == number; };
    std::erase_if(queued, is_it);
    const auto job = std::ranges::find_if(active, is_it);
    if (job == active.end()) return;
    if (job->transfer->handle() != nullptr) libcurl().multi_remove_handle(multi, job->transfer->handle());
    active.erase(job);
  }

  /// The answer to a request that does not go to the network.
  std::optional<HttpResult> immediate_answer(const HttpRequest& request) const {
    if (const auto path = path_of_file_url(request.url)) return serve_local_file(*path, request);
    const auto refuse = [&](std::string_view cause, std::vector<std::string> hints = {}) {
      return Error(fmt::format("cannot fetch {}: {}", without_credentials(request.url), cause),
                   std::move(hints));
    };
    if (!is_web_url(request.url)) {
      return refuse("the address must start with https://, http:// or file://");
    }
    if (settings.offline)
      return refuse("it is not in the cache, and the network is off", {"run once without --offline"});
    const auto known =
        request.gives_up_quickly ? unreachable.find(url_origin(request.url)) : unreachable.end();
    if (known != unreachable.end()) return refuse(known->second);
    return std::nullopt;
  }

  const std::shared_ptr<Network>& need_network() {
    if (!network) network = std::make_shared<Network>(settings);
    return network;
  }

  void open_network() {
    need_network();
    multi = libcurl().multi_init();
    if (multi == nullptr) throw std::bad_alloc();
    // By default the pool shrinks with the number of transfers, and the next burst would have to reconnect.
    libcurl().multi_setopt(multi, CURLMOPT_MAXCONNECTS, static_cast<long>(2 * network->concurrency()));
  }

  void begin_attempts() {
    while (!queued.empty() && (!network || active.size() < network->concurrency())) {
      Job job = std::move(queued.front());
      queued.pop_front();
      if (std::optional<HttpResult> answer = immediate_answer(job.request)) {
        finished.add(std::move(job.request), std::move(*answer), std::move(job.done));
        continue;
      }
      if (multi == nullptr) open_network();
      job.transfer = std::make_unique<Transfer>(std::move(job.request), *network, reporter);
      if (std::optional<Error> error = job.transfer->choose_login(Credentials::Asked::no)) {
        finished.add({}, std::move(*error), std::move(job.done));
      } else {
        active.push_back(std::move(job));
      }
    }
    const Clock::time_point now = Clock::now();
    for (const Job& job : active) {
      if (job.transfer->handle() != nullptr || job.next_attempt > now) continue;
      check(libcurl().multi_add_handle(multi, job.transfer->begin_attempt()));
    }
  }

  void end_attempt(std::list<Job>::iterator job, CURLcode code) {
    Transfer& transfer = *job->transfer;
    libcurl().multi_remove_handle(multi, transfer.handle());
    auto next = transfer.end_attempt(code);
    const HttpRequest& request = transfer.request();
    reporter.detail(fmt::format("GET {}{}{}: {}", without_credentials(request.url),
                                request.range.empty() ? "" : ", bytes ", request.range, transfer.outcome()));
    if (const auto* pause = std::get_if<Transfer::Duration>(&next)) {
      job->next_attempt = Clock::now() + *pause;
      return;
    }
    if (transfer.found_host_unreachable()) unreachable[url_origin(request.url)] = transfer.outcome();
    finished.add(request, std::move(std::get<HttpResult>(next)), std::move(job->done),
                 [this] { libcurl().multi_wakeup(multi); });
    active.erase(job);
  }

  /// Does all that can be done without waiting.
  void advance() {
    begin_attempts();
    if (active.empty()) return;
    int count = 0;
    check(libcurl().multi_perform(multi, &count));
    while (const CURLMsg* message = libcurl().multi_info_read(multi, &count)) {
      const auto job = std::ranges::find_if(
          active, [&](const Job& candidate) { return candidate.transfer->handle() == message->easy_handle; });
      if (message->msg == CURLMSG_DONE && job != active.end()) end_attempt(job, message->data.result);
    }
  }

  /// Only time spent here counts towards a stall. While the caller is busy elsewhere, no server is to blame.
  void await_activity() {
    const Clock::time_point start = Clock::now();
    Clock::time_point until = start + std::chrono::milliseconds(100);
    for (const Job& job : active) {
      if (job.transfer->handle() == nullptr) until = std::min(until, std::max(start, job.next_attempt));
    }
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(until - start);
    check(libcurl().multi_poll(multi, nullptr, 0, static_cast<int>(timeout.count()), nullptr));
    const Clock::duration waited = Clock::now() - start;
    for (auto next = active.begin(); next != active.end();) {
      const auto job = next++;
      if (job->transfer->handle() != nullptr && job->transfer->has_stalled(waited)) {
        end_attempt(job, CURLE_OPERATION_TIMEDOUT);
      }
    }
  }

  static void check(CURLMcode code) {
    if (code != CURLM_OK) throw Error(fmt::format("libcurl failed: {}", libcurl().multi_strerror(code)));
  }
};

HttpClient::HttpClient(HttpSettings settings, Reporter& reporter)
    : transfers_(std::make_unique<Transfers>(std::move(settings), reporter)) {}

/// A digest that is under way may still use the client.
HttpClient::~HttpClient() { transfers_->finished.clear(); }

bool HttpClient::may_have_company() {
  constexpr std::size_t uvs_default = 50;
  return transfers_->need_network()->concurrency() >= uvs_default;
}

std::unique_ptr<HttpClient> HttpClient::sibling() {
  auto other = std::make_unique<HttpClient>(transfers_->settings, transfers_->reporter);
  other->transfers_->network = transfers_->need_network();
  return other;
}

const HttpSettings& HttpClient::settings() const { return transfers_->settings; }

void HttpClient::remember_login(std::string_view link) {
  transfers_->need_network()->credentials().add_link(link);
}

void HttpClient::set_checkpoint(std::function<void()> checkpoint) {
  transfers_->checkpoint = std::move(checkpoint);
}

void HttpClient::pass_checkpoint() const { transfers_->checkpoint(); }

bool HttpClient::is_unreachable(std::string_view url) const {
  return transfers_->unreachable.contains(url_origin(url));
}

void HttpClient::start(HttpRequest request, std::function<void(HttpResult)> done) {
  std::deque<Transfers::Job>& queued = transfers_->queued;
  const auto place =
      request.goes_first
          ? std::ranges::find_if(queued, [](const Transfers::Job& job) { return !job.request.goes_first; })
          : queued.end();
  queued.insert(place, {++transfers_->jobs_started, std::move(request), std::move(done)});
}

void HttpClient::advance() {
  transfers_->checkpoint();
  transfers_->advance();
}

bool HttpClient::wait() {
  Transfers& transfers = *transfers_;
  transfers.advance();
  while (!transfers.finished.deliver()) {
    if (transfers.active.empty() && transfers.finished.empty()) return false;
    transfers.checkpoint();
    transfers.await_activity();
    transfers.advance();
  }
  // What the callbacks asked for should be on its way while the caller thinks.
  if (!transfers.queued.empty()) transfers.advance();
  return true;
}

HttpResponse HttpClient::fetch(HttpRequest request) {
  const auto result = std::make_shared<std::optional<HttpResult>>();
  request.goes_first = true;
  start(std::move(request), [result](HttpResult answer) { *result = std::move(answer); });
  const std::uint64_t number = transfers_->jobs_started;
  try {
    while (!*result) wait();
  } catch (...) {
    // Its `on_data` refers to a stack that is going away.
    transfers_->cancel(number);
    throw;
  }
  if (const Error* error = std::get_if<Error>(&**result)) throw *error;
  return std::get<HttpResponse>(std::move(**result));
}

void HttpClient::download(const std::string& url, const fs::path& path, std::string_view sha256) {
  Reporter& reporter = transfers_->reporter;
  Activity downloading(reporter, "Downloading " + url_file_name(url));
  const auto opened = open_partial_file(path);
  const Descriptor& file = opened.first;
  const fs::path& partial = opened.second;
  const auto fetch_from = [&](std::uint64_t start) {
    const auto save = [&](std::uint64_t offset, std::string_view bytes) {
      // A server that ignores the range starts again from the first byte.
      if (offset != file.size() && ::ftruncate(file.number(), static_cast<off_t>(offset)) != 0)
        throw file_error("write", path);
      if (!file.write(bytes)) throw file_error("write", path);
      return true;
    };
    if (::ftruncate(file.number(), static_cast<off_t>(start)) != 0) throw file_error("write", path);
    return fetch({.url = url,
                  .range = start == 0 ? "" : fmt::format("{}-", start),
                  .on_data = save,
                  .activity = &downloading})
        .status;
  };

  // What an earlier run left is worth keeping only if the digest can vouch for it.
  const bool resumed = !sha256.empty() && file.size() > 0 && fetch_from(file.size()) != 404 &&
                       sha256_of_file(partial, reporter) == sha256;
  const int status = resumed ? 200 : fetch_from(0);
  const std::string found =
      resumed || sha256.empty() ? std::string(sha256) : sha256_of_file(partial, reporter);
  if (status != 200 || found != sha256) {
    ::unlink(partial.c_str());
    if (status != 200) throw status_error(url, status);
    throw Error(fmt::format("{} has the wrong hash: its SHA-256 is {}, not {}", without_credentials(url),
                            found, sha256),
                {"the file has changed on the server, or was damaged on its way"});
  }
  if (::fsync(file.number()) != 0 || ::rename(partial.c_str(), path.c_str()) != 0)
    throw file_error("write", path);
}

}  // namespace gpustack
