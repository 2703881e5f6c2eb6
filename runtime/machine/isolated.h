#pragma once

#include <chrono>
#include <functional>
#include <type_traits>

namespace gpustack {

enum class Ending { finished, crashed, hung };

/// Runs `work` in a child process on a shared copy of these bytes, and copies back all that it wrote.
Ending run_on_shared_bytes(void* bytes, std::size_t size, std::chrono::milliseconds time_limit,
                           const std::function<void(void*)>& work);

/// For calls into NVIDIA's libraries, which may crash or hang, and cannot be unloaded. `answers` keeps what
/// was filled in before the child ended, however it did.
template <class Answers, class Work>
Ending run_isolated(Answers& answers, std::chrono::milliseconds time_limit, const Work& work) {
  static_assert(std::is_trivially_copyable_v<Answers>);
  return run_on_shared_bytes(&answers, sizeof answers, time_limit,
                             [&](void* shared) { work(*static_cast<Answers*>(shared)); });
}

}  // namespace gpustack
