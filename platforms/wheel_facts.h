#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/toml/value.h"
#include "platforms/cuda.h"

namespace gpustack {

/// What one piece of GPU code was compiled for: "90", "90a" or "120f".
struct Architecture {
  MajorMinor capability;
  /// 'a' for this GPU alone, 'f' for its family, or 0.
  char suffix = 0;

  static std::optional<Architecture> parse(std::string_view text);
  std::string to_string() const;
  auto operator<=>(const Architecture&) const = default;
};

std::vector<std::string> architecture_names(const std::vector<Architecture>& architectures);

/// Sorted lists. Both are empty when the code is compiled at run time, or is not known.
struct GpuCode {
  std::vector<Architecture> sass;
  std::vector<Architecture> ptx;

  /// "sm_80 sm_90a, PTX 90".
  std::string to_string() const;
  bool operator==(const GpuCode&) const = default;
};

/// From a table whose `sass` and `ptx` are words such as "80 90a". Any other word is an Error.
GpuCode read_gpu_code(const TomlValue& table);

struct LibraryCode {
  /// Inside the wheel.
  std::string path;
  std::optional<MajorMinor> cuda;
  GpuCode code;
};

enum class Evidence { unknown, declared, inspected };
std::string to_string(Evidence evidence);

/// A quick read stops at the first GPU code of each library. A full one reads every library to its end.
/// A glance ends at the first library that uses a GPU, so it tells only whether the wheel is a GPU build.
enum class ReadDepth { glance, quick, full };

/// What the names and sizes of the members of a wheel say.
struct FileSurvey {
  std::uint64_t cuda_sources = 0;
  /// It has next to nothing but its metadata.
  bool is_empty = false;
};

/// What a wheel holds.
struct WheelFacts {
  Evidence evidence = Evidence::unknown;
  bool is_gpu_build = false;
  /// Nothing when it is not known, or when the wheel has `alternatives`.
  std::optional<MajorMinor> cuda;
  /// The wheel tells only its CUDA major, and `cuda` is that major's first release.
  bool cuda_minor_is_unknown = false;
  /// The code that decides whether it runs.
  GpuCode general;
  /// Builds of one library for several CUDA releases, of which the package loads one.
  std::vector<LibraryCode> alternatives;
  /// Libraries that cover fewer GPUs than the general code. They earn a note, never a verdict.
  std::vector<LibraryCode> narrower;
  /// The copies of NVIDIA's assembler that it carries to compile kernels at run time, each with its release.
  std::vector<LibraryCode> compilers;
  /// CUDA libraries that it must load and does not carry, such as "libcudnn.so.9", the driver's left out.
  /// Nothing after a quick read, which cannot tell.
  std::optional<std::vector<std::string>> needed_libraries;
  std::vector<std::string> provides;
  /// Its GPU code is compressed with Zstandard, which older drivers cannot unpack.
  bool uses_zstandard = false;
  bool links_torch = false;
  /// Its version file says so, and its binaries may not have been read.
  bool calls_itself_cpu_build = false;
  /// The symbols that it needs of torch, as the linker spells them. Only a full read finds them.
  std::vector<std::string> torch_imports;
  /// From the binaries, not the tags. Empty when not known.
  std::string cpu;
  std::optional<MajorMinor> glibc;
  /// Top-level modules and regular packages, which no other GPU package may also install.
  std::vector<std::string> owns;

  /// False also for a GPU build that only calls libraries, or compiles at run time.
  bool has_gpu_code() const { return general != GpuCode{} || !alternatives.empty(); }
};

/// Facts that were read from a wheel, as a TOML inline table on one line. The cache, the shipped facts and
/// a base's inventory hold this form.
std::string facts_record(const WheelFacts& facts);

/// Other keys are ignored. A damaged record is an Error.
WheelFacts parse_facts_record(std::string_view record);
WheelFacts read_facts_record(const TomlValue& table);

}  // namespace gpustack
