#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "platforms/wheel_facts.h"
#include "wheels/byte_source.h"

namespace gpustack {

/// One container of GPU code. nvcc writes one for each source file, and they follow each other.
struct FatBinary {
  ByteRange range;
  GpuCode code;
  /// The toolkit that built it, which only PTX and uncompressed machine code tell.
  std::optional<MajorMinor> cuda;
  /// What the format of its machine code suggests when they do not.
  int likely_cuda_major = 0;
  bool uses_zstandard = false;
};

/// The magic number, format version and header size with which each starts.
constexpr std::string_view fat_binary_signature{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};

/// Reads only headers, and always forwards. Nothing when the bytes at `offset` are no sound container.
std::optional<FatBinary> read_fat_binary(ByteSource& bytes, std::uint64_t offset);

/// The list that a library as a whole was built for, whatever a few special source files add or lack.
GpuCode general_code(const std::vector<FatBinary>& containers);

/// How many GPU generations have machine code. Wider code has more.
std::size_t breadth(const GpuCode& code);

/// The release in "Cuda compilation tools, release 13.0", which NVIDIA's tools and their output carry.
std::optional<MajorMinor> find_toolkit_banner(std::string_view bytes);

}  // namespace gpustack
