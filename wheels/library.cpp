#include "wheels/library.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/lists.h"
#include "platforms/cuda_libraries.h"
#include "platforms/package_rules.h"
#include "platforms/torch_symbols.h"
#include "specs/ascii.h"
#include "wheels/fatbin.h"

namespace gpustack {
namespace {

constexpr std::string_view gpu_code_section = ".nv_fatbin";

constexpr std::uint64_t scan_step = 256U << 10U;
/// Longer than anything that the scan looks for.
constexpr std::uint64_t scan_overlap = 128;
/// How much GPU code a quick read samples. It goes further while all that it has seen is for one GPU.
constexpr std::uint64_t sample_size = 2U << 20U;
constexpr std::uint64_t narrow_sample_size = 8U << 20U;
/// Kernels for one GPU after another, as torch 2.15 starts with, mean that the general code is still to come.
constexpr std::uint64_t mixed_sample_size = 48U << 20U;
/// Within a section, only alignment separates containers.
constexpr std::uint64_t widest_padding = 4096;
constexpr std::size_t container_limit = 50'000;
constexpr std::size_t architecture_limit = 1'000'000;
constexpr std::size_t false_start_limit = 16;
constexpr std::size_t mention_limit = 100'000;

/// It looks for the needle's two ends at 32 places at once. With memmem, the search took half as long as
/// inflating.
std::size_t find_bytes(std::string_view bytes, std::string_view needle, std::size_t from = 0) {
  using Lanes = char __attribute__((vector_size(16)));
  constexpr std::size_t stride = 2 * sizeof(Lanes);
  const auto matches = [&](std::size_t at) {
    Lanes firsts;
    Lanes lasts;
    std::memcpy(&firsts, &bytes[at], sizeof(Lanes));
    std::memcpy(&lasts, &bytes[at + needle.size() - 1], sizeof(Lanes));
    return (firsts == needle.front()) & (lasts == needle.back());
  };
  for (; from + stride + needle.size() <= bytes.size(); from += stride) {
    const auto halves =
        std::bit_cast<std::array<std::uint64_t, 2>>(matches(from) | matches(from + sizeof(Lanes)));
    if ((halves[0] | halves[1]) == 0) continue;
    const std::size_t found = bytes.substr(from, stride + needle.size() - 1).find(needle);
    if (found != std::string_view::npos) return from + found;
  }
  return bytes.find(needle, from);
}

Error damaged_gpu_code() {
  return Error("its GPU code is damaged, or in a format that gpustack does not know");
}

}  // namespace

struct LibraryScan {
  /// Where it goes on.
  std::uint64_t offset = 0;
  std::vector<FatBinary> containers;
  /// Stretches of containers that follow each other. The largest is likely the section.
  std::vector<ByteRange> runs;
  std::size_t architecture_count = 0;
  /// Where the signature stood without a sound container.
  std::vector<std::uint64_t> false_starts;
  std::set<std::string> library_names;
  std::size_t mention_count = 0;
  bool names_launch_function = false;
  bool is_pooled = false;

  void add(FatBinary container) {
    architecture_count += container.code.sass.size() + container.code.ptx.size();
    if (containers.size() == container_limit || architecture_count > architecture_limit) {
      throw Error(fmt::format("its GPU code is in more than {} containers or {} pieces, which are the limits",
                              container_limit, architecture_limit));
    }
    if (runs.empty() || container.range.offset - runs.back().end() > widest_padding)
      runs.push_back(container.range);
    runs.back().size = container.range.end() - runs.back().offset;
    containers.push_back(std::move(container));
  }
};

namespace {

using Scan = LibraryScan;

/// The name around the ".so" at `dot`, if it ends a C string.
std::string_view library_name_at(std::string_view bytes, std::size_t dot) {
  std::size_t start = dot;
  while (start > 0 && dot - start < scan_overlap / 2 && is_name_letter(bytes[start - 1])) --start;
  const std::size_t length = bytes.substr(dot + 3, scan_overlap / 4).find_first_not_of(".0123456789");
  if (length == std::string_view::npos || bytes[dot + 3 + length] != '\0') return {};
  return bytes.substr(start, dot + 3 + length - start);
}

void note_names(std::string_view bytes, Scan& scan) {
  for (std::size_t at = find_bytes(bytes, ".so");
       at != std::string_view::npos && scan.mention_count < mention_limit;
       at = find_bytes(bytes, ".so", at + 1)) {
    const std::string_view name = library_name_at(bytes, at);
    if (name.starts_with("lib")) scan.library_names.emplace(name);
    ++scan.mention_count;
  }
  if (!scan.names_launch_function) {
    scan.names_launch_function = find_bytes(bytes, "cuLaunchKernel") != std::string_view::npos;
  }
}

bool has_sampled_enough(const Scan& scan) {
  if (scan.containers.empty()) return false;
  const std::uint64_t sampled = scan.runs.back().size;
  const bool is_mixed = scan.containers.front().code != scan.containers.back().code;
  return sampled >= (is_mixed ? mixed_sample_size : narrow_sample_size) ||
         (sampled >= sample_size && breadth(scan.containers.back().code) > 1);
}

/// The section table comes last, and a deflate stream has to be read from its start: so search.
void scan_library(ByteSource& bytes, std::uint64_t end, bool stops_early, Scan& scan) {
  std::uint64_t& offset = scan.offset;
  while (offset < end && !(stops_early && has_sampled_enough(scan))) {
    const std::uint64_t step =
        scan.containers.empty() || offset != scan.containers.back().range.end() ? scan_step : 64;
    const std::string chunk = bytes.read_up_to(offset, step + scan_overlap);
    const std::size_t start = find_bytes(chunk, fat_binary_signature);
    note_names(std::string_view(chunk).substr(0, start), scan);
    if (start == std::string_view::npos) {
      offset += step;
    } else if (auto container = read_fat_binary(bytes, offset + start)) {
      offset = container->range.end();
      scan.add(std::move(*container));
    } else {
      scan.false_starts.push_back(offset + start);
      if (scan.false_starts.size() > false_start_limit) throw damaged_gpu_code();
      offset += start + 1;
    }
  }
}

/// Relocatable code, and containers kept as data, do not count beside a section of linked code.
void keep_section(Scan& scan, ByteRange section) {
  const auto is_inside = [&](std::uint64_t offset) { return section.holds(offset); };
  std::erase_if(scan.containers, [&](const FatBinary& one) { return !is_inside(one.range.offset); });
  if (scan.containers.empty() || std::ranges::any_of(scan.false_starts, is_inside)) {
    throw damaged_gpu_code();
  }
}

Scan walk_section(ByteSource& bytes, ByteRange section) {
  Scan scan;
  for (std::uint64_t offset = section.offset; offset < section.end();) {
    const std::string ahead = bytes.read(offset, std::min<std::uint64_t>(512, section.end() - offset));
    const std::size_t padding = std::min(ahead.find_first_not_of('\0'), ahead.size());
    offset += padding;
    if (padding == ahead.size()) continue;
    auto container = read_fat_binary(bytes, offset);
    if (!container) throw damaged_gpu_code();
    offset = container->range.end();
    scan.add(std::move(*container));
  }
  return scan;
}

std::optional<MajorMinor> scan_for_banner(ByteSource& bytes) {
  for (std::uint64_t offset = 0; offset < bytes.size(); offset += scan_step) {
    if (const auto release = find_toolkit_banner(bytes.read_up_to(offset, scan_step + scan_overlap)))
      return release;
  }
  return std::nullopt;
}

GpuCode pooled_code(const std::vector<FatBinary>& containers) {
  GpuCode code;
  for (const FatBinary& container : containers) {
    append(code.sass, container.code.sass);
    append(code.ptx, container.code.ptx);
  }
  sort_unique(code.sass);
  sort_unique(code.ptx);
  return code;
}

void describe_scan(const Scan& scan, Library& library) {
  library.code = scan.is_pooled ? pooled_code(scan.containers) : general_code(scan.containers);
  library.has_gpu_code = library.code != GpuCode{};
  for (const FatBinary& container : scan.containers) {
    library.cuda = std::max(library.cuda, container.cuda);
    library.uses_zstandard |= container.uses_zstandard && (scan.is_pooled || container.code == library.code);
    library.likely_cuda_major = std::max(library.likely_cuda_major, container.likely_cuda_major);
  }
  for (const std::string& name : scan.library_names) {
    if (is_cuda_library(name) || is_torch_library(name)) library.named.push_back(name);
  }
  library.launches_kernels = scan.names_launch_function && (scan.library_names.contains("libcuda.so.1") ||
                                                            scan.library_names.contains("libcuda.so"));
}

}  // namespace

LibraryReader::LibraryReader(std::unique_ptr<ByteSource> bytes)
    : bytes_(std::move(bytes)), scan_(std::make_unique<Scan>()) {}

LibraryReader::~LibraryReader() = default;

std::optional<Library> LibraryReader::read(LibraryRead how) {
  ByteSource& bytes = *bytes_;
  // patchelf may have moved the program headers to the end.
  bytes.allow_leaps(true);
  const auto header = read_elf_header(bytes);
  bytes.allow_leaps(false);
  if (!header) return std::nullopt;
  Library library{.size = bytes.size(), .elf = {.cpu = header->cpu}};
  if (how == LibraryRead::banner) {
    library.cuda = scan_for_banner(bytes);
    return library;
  }

  if (how != LibraryRead::by_seeking)
    scan_library(bytes, header->loaded_end, how == LibraryRead::first_code, *scan_);
  Scan scan = *scan_;
  // Reaching the end checks a zip member's CRC.
  if (how == LibraryRead::whole) bytes.read(bytes.size() - 1, 1);
  const auto section =
      how == LibraryRead::first_code ? std::nullopt : find_elf_section(bytes, gpu_code_section);
  if (section && section->size > 0) {
    if (how == LibraryRead::by_seeking) scan = walk_section(bytes, *section);
    keep_section(scan, *section);
  } else if (how == LibraryRead::first_code && has_sampled_enough(scan)) {
    // The run that was cut short, however large the kernels kept as data before it.
    keep_section(scan, scan.runs.back());
  } else if (how == LibraryRead::whole && find_elf_section(bytes, ".dynstr")) {
    // All its kernels are kept as data, often one GPU's to a container, and it loads those that suit.
    scan.is_pooled = true;
  } else if (!scan.runs.empty()) {
    keep_section(scan, *std::ranges::max_element(
                           scan.runs, [](const auto& a, const auto& b) { return a.size < b.size; }));
  }
  describe_scan(scan, library);
  if (how == LibraryRead::first_code && library.has_gpu_code) {
    library.elf.needed = library.named;
  } else {
    bytes.allow_leaps(how == LibraryRead::first_code);
    library.elf = read_elf(bytes).value_or(library.elf);
  }
  if (how != LibraryRead::first_code && std::ranges::any_of(library.elf.needed, is_torch_library))
    library.torch_symbols = read_elf_symbols(bytes, is_torch_symbol);
  return library;
}

}  // namespace gpustack
