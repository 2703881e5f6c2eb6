#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "platforms/cuda.h"
#include "platforms/wheel_facts.h"

namespace gpustack {

// What a package's name, a version's label or an index's folder says of CUDA.

struct CudaLabel {
  /// With no minor, that major's first release.
  MajorMinor cuda;
  bool has_minor = false;
};

/// A whole word such as "cu13" or "cu128". Every reader below starts from this one.
std::optional<CudaLabel> parse_cuda_label(std::string_view word);

/// "cu128" for 12.8: a folder of PyTorch's index, and the version label of the wheels in it.
std::string variant_name(MajorMinor cuda);
std::optional<MajorMinor> variant_cuda(std::string_view variant);
/// "cpu", "xpu" or "rocm6.4": a folder or a version label whose wheels have no use for an NVIDIA GPU.
bool is_variant_without_cuda(std::string_view variant);

/// What a local version such as "cu128torch2.9" or "pt28cu128" says of a build.
struct BuildLabel {
  std::optional<CudaLabel> cuda;
  /// The series of torch. A major of 20 or more is the year of one of NVIDIA's container images.
  std::optional<MajorMinor> torch;
  bool is_cpu_build = false;

  bool is_for_an_image() const { return torch && torch->major >= 20; }
};
BuildLabel parse_build_label(std::string_view label);

/// A bare major stands for its most used minor.
std::optional<MajorMinor> cuda_of_version_label(std::string_view label);

/// Of a word such as "cu13", "cuda13x" or "cuda130", as names and extras have them.
std::optional<CudaLabel> cuda_of_word(std::string_view word);
/// Whether one of its words is such, or is "cuda", "gpu" or "nvidia".
bool mentions_gpu(std::string_view name);

/// 13 for "cudf-cu13". By a wide convention, a name that ends so is that CUDA's build of the package.
std::optional<int> cuda_major_in_name(std::string_view name);
/// "cudf" for "cudf-cu13". Any other name stays as it is.
std::string_view without_cuda_major(std::string_view name);
/// sm_121a for "flashinfer-jit-cache-sm121a", which is that GPU's part of a package.
std::optional<Architecture> architecture_in_name(std::string_view name);
/// Also true where more follows, as in "tensorrt-cu13-libs".
bool mentions_cuda_major(std::string_view name);

}  // namespace gpustack
