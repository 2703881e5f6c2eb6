#include "wheels/background_reads.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace gpustack {
namespace {

/// A small read mostly waits for the server. A large one takes a core, and about 30 MB.
constexpr std::size_t most_workers = 8;
constexpr std::ptrdiff_t most_large_reads = 4;

/// It is no Error, so that nothing takes it for a fault of the wheel.
struct ReadDropped : std::exception {};

}  // namespace

BackgroundReads::~BackgroundReads() {
  is_ending_ = true;
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

std::list<BackgroundReads::Read>::iterator BackgroundReads::find(const std::string& key) {
  return std::ranges::find(reads_, key, &Read::key);
}

void BackgroundReads::start(const std::string& key, bool is_large, Work work) {
  const std::lock_guard lock(mutex_);
  if (find(key) != reads_.end()) return;
  reads_.push_back({key, is_large, std::move(work)});
  wake_a_worker();
}

bool BackgroundReads::is_running(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto read = find(key);
  return read != reads_.end() && read->state == Read::State::running;
}

void BackgroundReads::await_any() {
  http_.pass_checkpoint();
  std::unique_lock lock(mutex_);
  read_ended_.wait_for(lock, std::chrono::milliseconds(100), [this] {
    return std::exchange(has_news_, false) || std::ranges::none_of(workers_, &Worker::is_busy);
  });
}

void BackgroundReads::finish(const std::string& key) {
  while (is_running(key)) await_any();
  std::unique_lock lock(mutex_);
  const auto read = find(key);
  if (read == reads_.end()) return;
  // It may have begun just now.
  read_ended_.wait(lock, [&] { return read->state != Read::State::running; });
  // The caller has nothing better to do than to read it.
  if (read->state == Read::State::queued) {
    const Work work = std::move(read->work);
    reads_.erase(read);
    lock.unlock();
    return work(http_);
  }
  const std::exception_ptr fault = read->fault;
  reads_.erase(read);
  if (fault) std::rethrow_exception(fault);
}

BackgroundReads::Read* BackgroundReads::next_read() {
  const bool has_room = std::ranges::count_if(reads_, [](const Read& read) {
                          return read.is_large && read.state == Read::State::running;
                        }) < most_large_reads;
  const auto next = std::ranges::find_if(reads_, [&](const Read& read) {
    return read.state == Read::State::queued && (has_room || !read.is_large);
  });
  return next == reads_.end() || is_ending_ ? nullptr : &*next;
}

void BackgroundReads::wake_a_worker() {
  Read* read = next_read();
  if (read == nullptr) return;
  auto worker = std::ranges::find(workers_, false, &Worker::is_busy);
  if (worker == workers_.end() && workers_.size() == most_workers) return;
  if (worker == workers_.end()) {
    worker = workers_.insert(worker, {http_.sibling()});
    worker->http->set_checkpoint([this] {
      if (is_ending_) throw ReadDropped();
    });
  }
  if (worker->thread.joinable()) worker->thread.join();
  try {
    worker->thread = std::thread([this, worker, read] { work(*worker, read); });
    read->state = Read::State::running;
    worker->is_busy = true;
  } catch (const std::system_error&) {
    // A login node may limit threads. Then finish() does the reading.
    return;
  }
}

/// It ends when there is nothing to do, as an idle thread would take the signals of a later job.
void BackgroundReads::work(Worker& worker, Read* first) {
  std::unique_lock lock(mutex_);
  for (Read* read = first; read != nullptr; read = next_read()) {
    read->state = Read::State::running;
    lock.unlock();
    try {
      read->work(*worker.http);
    } catch (...) {
      read->fault = std::current_exception();
    }
    lock.lock();
    read->state = Read::State::ended;
    has_news_ = true;
    read_ended_.notify_all();
  }
  worker.is_busy = false;
}

}  // namespace gpustack
