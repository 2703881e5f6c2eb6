#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace gpustack {

/// Calls `work` with each index below `count`, on up to `width` threads, and rethrows what it throws.
template <class Work>
void parallel_for(std::size_t count, std::size_t width, const Work& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::min(count, std::max<std::size_t>(width, 1)));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace gpustack
