#pragma once

#include "platforms/gpu_signs.h"
#include "resolver/candidates/package.h"

namespace gpustack {

/// What is worth reading of a package that no table describes.
struct Reads {
  /// The binaries of the chosen wheel.
  bool binaries = false;
  /// All the files of the chosen sdist.
  bool source = false;
  /// Its list of members: for so many CUDA sources as would mean that it compiles them, or for emptiness.
  std::optional<std::uint64_t> kernels;
  bool emptiness = false;
  /// The release's wheel for x86_64, unless the chosen file turns out to be a GPU build.
  std::optional<PublishedFile> x86_wheel;

  bool any() const { return binaries || source || kernels || emptiness || x86_wheel; }
};

/// It goes by the page and the metadata alone. Beside a GPU package, weaker signs are enough.
Reads worth_reading(const Request& request, const Package& package, const Candidate& candidate,
                    const Build& build, bool is_beside_gpu);

}  // namespace gpustack
