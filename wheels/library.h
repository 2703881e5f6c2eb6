#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platforms/wheel_facts.h"
#include "wheels/byte_source.h"
#include "wheels/elf.h"

namespace gpustack {

/// What one library or program of a package holds.
struct Library {
  /// As installed, below site-packages.
  std::string path;
  std::uint64_t size = 0;
  /// After a read that stopped early, `needed` has the library names that were met, and only `cpu` is sure.
  ElfFile elf;
  /// The names of NVIDIA's and torch's libraries among its strings, which it may open at run time.
  std::vector<std::string> named;
  /// It names the driver and its launch function, as a run-time compiler does.
  bool launches_kernels = false;
  bool has_gpu_code = false;
  GpuCode code;
  /// As in FatBinary. For an assembler, its own release.
  std::optional<MajorMinor> cuda;
  int likely_cuda_major = 0;
  bool uses_zstandard = false;
  /// Of a library that links torch, unless the read stopped early.
  ElfSymbols torch_symbols;

  std::string file_name() const { return path.substr(path.rfind('/') + 1); }
};

enum class LibraryRead {
  /// From the start until enough GPU code was seen.
  first_code,
  /// Every byte.
  whole,
  /// Headers only, for a file in which seeking is free. It finds no names.
  by_seeking,
  /// An assembler, as far as its banner.
  banner,
};

struct LibraryScan;

/// A read goes on from where the one before it stopped.
class LibraryReader {
 public:
  explicit LibraryReader(std::unique_ptr<ByteSource> bytes);
  ~LibraryReader();

  /// Nothing for a file that is not ELF. The caller fills in the path.
  std::optional<Library> read(LibraryRead how);

 private:
  std::unique_ptr<ByteSource> bytes_;
  std::unique_ptr<LibraryScan> scan_;
};

}  // namespace gpustack
