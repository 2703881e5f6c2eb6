#pragma once

#include <atomic>
#include <future>
#include <list>

#include "system/http/client.h"

namespace gpustack {

/// Results on their way to the callers. Large responses are digested on other threads, so that the requests
/// which the small ones lead to go out meanwhile. One thread calls it.
class FinishedTransfers {
 public:
  using Callback = std::function<void(HttpResult)>;

  /// `wake` is called from another thread when a result has become ready. Without it, no thread is used.
  void add(HttpRequest request, HttpResult result, Callback done, std::function<void()> wake = {});
  bool empty() const { return entries_.empty(); }
  /// Calls back for each result that is ready. False when none was.
  bool deliver();
  /// Waits for the threads, and drops all.
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    HttpRequest request;
    HttpResult result;
    Callback done;
    std::function<void()> wake;
    /// Of the body, or zero where a thread would cost more than it saves.
    std::size_t size = 0;
    std::atomic<bool> is_digested = false;
    /// Last, so that its thread ends before the rest does.
    std::future<void> digesting;
  };

  void start_threads();

  std::list<Entry> entries_;
};

}  // namespace gpustack
