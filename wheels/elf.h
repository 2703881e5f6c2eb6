#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platforms/cuda.h"
#include "wheels/byte_source.h"
#include "wheels/zip_directory.h"

namespace gpustack {

/// What the first bytes of an ELF file say.
struct ElfHeader {
  /// "x86_64", "aarch64", "ppc64le", or "machine N".
  std::string cpu;
  /// Where its last loaded segment ends. Only symbols, debug data and the section table follow.
  std::uint64_t loaded_end = 0;
};

/// What the dynamic loader sees in a library or program.
struct ElfFile {
  std::string cpu;
  std::string soname;
  std::vector<std::string> needed;
  /// Folders as written, with `$ORIGIN` left in.
  std::vector<std::string> rpath;
  std::vector<std::string> runpath;
  /// The newest glibc symbol version that it asks for.
  std::optional<MajorMinor> glibc;
};

// Each gives nothing for a file that is not 64-bit little-endian ELF, and an Error for a corrupt one.
std::optional<ElfHeader> read_elf_header(ByteSource& bytes);
/// A few small reads, whatever the file's size.
std::optional<ElfFile> read_elf(ByteSource& bytes);
std::optional<ElfFile> read_elf(const fs::path& path);
/// The symbols that pass `is_wanted`. Weak imports are left out, as a library loads without them.
struct ElfSymbols {
  std::vector<std::string> imported;
  std::vector<std::string> exported;
};
/// It goes by the section table, which lies at the end.
ElfSymbols read_elf_symbols(ByteSource& bytes, bool (*is_wanted)(std::string_view));
/// Nothing when there is no such section, too.
std::optional<ByteRange> find_elf_section(ByteSource& bytes, std::string_view name);

}  // namespace gpustack
