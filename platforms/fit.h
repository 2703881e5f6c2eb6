#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platforms/target.h"
#include "platforms/wheel_facts.h"

namespace gpustack {

/// Why a build does not fit a target.
struct Misfit {
  enum class Kind { wrong_cpu, glibc_too_new, cpu_build, cuda_too_new, no_code, ptx_too_new, driver_too_old };

  Kind kind = Kind::cpu_build;
  /// Follows a build's name and names no version of it: "is a CPU build", "has no code for gb200 (sm_100)".
  std::string reason;
};

/// NVIDIA's rules for machine code, and for PTX given a driver that is new enough.
bool machine_code_runs(const Architecture& code, MajorMinor gpu);
bool ptx_compiles(const Architecture& code, MajorMinor gpu);

/// The one of `facts.alternatives` that the package loads beside this CUDA: the nearest of its major, else of
/// an older one. Null when all are newer.
const LibraryCode* chosen_alternative(const WheelFacts& facts, MajorMinor cuda);

// How deep a verdict reads. `lock` and `inspect` both go by these, so that they agree.

/// A large wheel gets a quick read first, which may spare the rest. A size of zero is not known.
ReadDepth first_read_depth(const std::string& package, std::uint64_t size);
/// For a wheel that fits so far. Only a full read gives its libraries, its glibc and its symbols of torch.
bool wants_full_read(const WheelFacts& facts);

/// Nothing when it fits, and when the facts are too few to say otherwise.
std::optional<Misfit> find_misfit(const WheelFacts& facts, const Target& target);

/// Only of a driver that is known. Most machines whose driver is not have a newer one.
bool lacks_zstandard(const Target& target);

/// For a build that fits, though only if the machine has more than its default glibc. It follows "its".
std::optional<std::string> doubt_of_glibc(const WheelFacts& facts, const Target& target);

/// One sentence for each of the narrower libraries that cannot run on the target.
std::vector<std::string> partial_fit_notes(const WheelFacts& facts, const Target& target);

}  // namespace gpustack
