#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "platforms/cuda.h"
#include "specs/requirement.h"

namespace gpustack {

/// 9 for "libcudnn.so.9".
std::optional<std::uint64_t> soname_number(std::string_view soname);

/// The requirement on NVIDIA's wheel that provides a library such as "libcudnn.so.9" to a build for this
/// CUDA major. Nothing when no wheel has it, which makes it a system need.
std::optional<Requirement> library_provider(std::string_view soname, int cuda_major);

/// Whether a file is one of NVIDIA's libraries, under its own name or that of a vendored copy such as
/// "libcudnn-1a2b3c4d.so.9". The driver's libraries are not.
bool is_cuda_library(std::string_view file_name);
/// Whether it is one of those that no wheel on PyPI holds, such as TensorRT's.
bool is_system_cuda_library(std::string_view file_name);
/// The CUDA major that a soname belongs to, when only one has it: 12 for "libcufft.so.11".
std::optional<int> cuda_major_of_library(std::string_view soname);

/// One of NVIDIA's own library and toolkit packages. Their binaries are never judged.
struct CudaLibraryPackage {
  std::optional<int> cuda_major;
  /// The toolkit release that this version belongs to. Nothing for libraries with their own schedule.
  std::optional<MajorMinor> toolkit;
  /// Packages with the same non-empty group install the same files, as cuDNN for CUDA 12 and 13 do.
  std::string file_group;
  /// An empty package that only reserves the name.
  bool is_placeholder = false;
  /// It compiles GPU code at run time, so it must know the GPU.
  bool is_compiler = false;
  /// It links GPU code at run time, so it must be as new as that code.
  bool is_linker = false;
  /// The same library again with a right inner tag, when this release has a wrong one on Arm.
  std::optional<Version> corrected_release;
};

/// Whether NVIDIA publishes nvcc for this CUDA as wheels, and the requirement that brings it with its
/// headers.
bool has_toolkit_wheels(MajorMinor cuda);
Requirement toolkit_requirement();
/// The packages whose work an installed toolkit of this CUDA does.
std::vector<std::string> compiler_packages(MajorMinor cuda);

bool is_cuda_library_package(std::string_view name);
std::optional<CudaLibraryPackage> cuda_library_package(std::string_view name, const Version& version);

}  // namespace gpustack
