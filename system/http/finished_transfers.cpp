#include "system/http/finished_transfers.h"

#include <algorithm>

#include "system/host.h"
#include "system/http/gzip.h"

namespace gpustack {
namespace {

constexpr std::size_t smallest_body_for_a_thread = 16U << 10U;

void digest_result(const HttpRequest& request, HttpResult& result) {
  HttpResponse* response = std::get_if<HttpResponse>(&result);
  try {
    if (response != nullptr && request.accepts_compression) decode_body(request, *response);
    if (response != nullptr && request.digest) request.digest(*response);
  } catch (const Error& error) {
    result = error;
  }
}

}  // namespace

void FinishedTransfers::add(HttpRequest request, HttpResult result, Callback done,
                            std::function<void()> wake) {
  Entry& entry = entries_.emplace_back();
  const HttpResponse* response = std::get_if<HttpResponse>(&result);
  if (wake && request.digest && response != nullptr && response->body.size() >= smallest_body_for_a_thread)
    entry.size = response->body.size();
  entry.request = std::move(request);
  entry.result = std::move(result);
  entry.done = std::move(done);
  entry.wake = std::move(wake);
}

/// The smallest first, since any of them may be what the caller waits for.
void FinishedTransfers::start_threads() {
  static const auto most_threads = static_cast<std::ptrdiff_t>(std::min<std::size_t>(usable_cores(), 4));
  const auto is_running = [](const Entry& entry) { return entry.digesting.valid() && !entry.is_digested; };
  while (std::ranges::count_if(entries_, is_running) < most_threads) {
    Entry* next = nullptr;
    for (Entry& entry : entries_) {
      if (entry.size > 0 && !entry.digesting.valid() && (next == nullptr || entry.size < next->size))
        next = &entry;
    }
    if (next == nullptr) return;
    try {
      next->digesting = std::async(std::launch::async, [next] {
        std::packaged_task<void()> work([next] { digest_result(next->request, next->result); });
        work();
        next->is_digested = true;
        next->wake();
        work.get_future().get();
      });
    } catch (const std::system_error&) {
      // A login node may limit threads.
      next->size = 0;
    }
  }
}

bool FinishedTransfers::deliver() {
  for (bool has_delivered = false;; has_delivered = true) {
    start_threads();
    const auto ready = std::ranges::find_if(
        entries_, [](const Entry& entry) { return entry.size == 0 || entry.is_digested; });
    if (ready == entries_.end()) return has_delivered;
    // Out of the list first, as the callback may do anything.
    std::list<Entry> taken;
    taken.splice(taken.end(), entries_, ready);
    ready->size == 0 ? digest_result(ready->request, ready->result) : ready->digesting.get();
    ready->done(std::move(ready->result));
  }
}

}  // namespace gpustack
