#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resolver/report/explanation.h"
#include "resolver/search/search.h"

namespace gpustack {

/// Why a pick is not the newest release that the user's own requirements admit.
struct WhyNotNewest {
  enum class Cause {
    /// The newer one was turned down.
    rejected,
    /// It would do, but ranks lower: it is for another CUDA, or it has to be built.
    passed_over,
    /// Something else in the solution rules it out.
    conflict,
    /// The old lock, or a package decided earlier, got its way.
    preference,
  };

  Choice newer;
  Cause cause = Cause::preference;
  bool by_gpu_rules = false;
  std::vector<std::string> reasons;
  /// A hint on how to take the newer one, or empty.
  std::string cure;
  /// For a conflict.
  std::optional<Explanation> explanation;
};

/// Nothing when there is no newer release for this Python and CPU. It downloads nothing.
std::optional<WhyNotNewest> why_not_newest(const Pick& pick, Universe& universe);
/// The same for the newest release that the GPU rules, rather than anything else, keep out.
std::optional<WhyNotNewest> why_not_newest_by_gpu_rules(const Pick& pick, Universe& universe);

}  // namespace gpustack
