#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "system/http/client.h"

namespace gpustack {

/// Runs reads side by side, each on a thread and a client of its own. One thread calls it.
class BackgroundReads {
 public:
  using Work = std::function<void(HttpClient&)>;

  explicit BackgroundReads(HttpClient& http) : http_(http) {}
  BackgroundReads(const BackgroundReads&) = delete;
  BackgroundReads& operator=(const BackgroundReads&) = delete;
  /// It breaks off those that nobody has waited for.
  ~BackgroundReads();

  /// It does nothing for a key that it has already.
  void start(const std::string& key, bool is_large, Work work);
  bool is_running(const std::string& key);
  /// Returns when a read has ended since the last call, or none is running, or a moment has passed.
  void await_any();
  /// Waits for this read, if it was started, and throws its fault.
  void finish(const std::string& key);

 private:
  struct Read {
    enum class State { queued, running, ended };

    std::string key;
    bool is_large = false;
    Work work;
    State state = State::queued;
    std::exception_ptr fault;
  };
  struct Worker {
    /// It outlasts the thread, and so do its connections.
    std::unique_ptr<HttpClient> http;
    std::thread thread;
    bool is_busy = false;
  };

  std::list<Read>::iterator find(const std::string& key);
  Read* next_read();
  void wake_a_worker();
  void work(Worker& worker, Read* first);

  HttpClient& http_;
  std::atomic<bool> is_ending_ = false;
  std::mutex mutex_;
  std::condition_variable read_ended_;
  bool has_news_ = false;
  std::list<Read> reads_;
  std::list<Worker> workers_;
};

}  // namespace gpustack
