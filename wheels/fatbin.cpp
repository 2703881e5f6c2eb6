#include "wheels/fatbin.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>

#include "base/text.h"
#include "wheels/little_endian.h"

// NVIDIA does not document this format. The tests compare it with what nvcc writes.

namespace gpustack {
namespace {

constexpr std::uint64_t container_header_size = 16;
constexpr std::uint64_t entry_fields_size = 48;
constexpr std::size_t entry_limit = 4096;
constexpr std::uint16_t ptx_kind = 1;
constexpr std::uint16_t machine_code_kind = 2;
constexpr std::uint64_t zstandard_flag = 0x8000;
constexpr std::uint64_t this_gpu_only_flag = 0x100000;
constexpr std::uint64_t family_flag = 0x200000;
/// The banner follows a cubin's string and symbol tables.
constexpr std::uint64_t banner_reach = 256U << 10U;

struct FatEntry {
  std::uint16_t kind = 0;
  ByteRange payload;
  /// Of PTX, or of the format of machine code.
  MajorMinor version;
  Architecture architecture;
  bool uses_zstandard = false;
};

std::optional<FatEntry> read_fat_entry(ByteSource& bytes, std::uint64_t offset, std::uint64_t end) {
  if (!lies_within(offset, entry_fields_size, end)) return std::nullopt;
  const std::string fields = bytes.read(offset, entry_fields_size);
  const std::uint32_t header_size = u32_at(fields, 4);
  const ByteRange payload{offset + header_size, u64_at(fields, 8)};
  const std::uint32_t number = u32_at(fields, 28);
  if (header_size < entry_fields_size || !lies_within(payload.offset, payload.size, end)) return std::nullopt;
  FatEntry entry{u16_at(fields, 0), payload, {u16_at(fields, 26), u16_at(fields, 24)}};
  if (entry.kind != ptx_kind && entry.kind != machine_code_kind) return entry;
  if (number < 10 || number > 999) return std::nullopt;
  entry.architecture.capability = {static_cast<int>(number / 10), static_cast<int>(number % 10)};
  const std::uint64_t flags = u64_at(fields, 40);
  entry.uses_zstandard = (flags & zstandard_flag) != 0;
  if ((flags & this_gpu_only_flag) != 0) entry.architecture.suffix = 'a';
  if ((flags & family_flag) != 0) entry.architecture.suffix = 'f';
  return entry;
}

/// Format 1.8 came with Blackwell in CUDA 12.8, and CUDA 13 took it up for older GPUs too.
int cuda_major_of_format(const FatEntry& entry) {
  const MajorMinor gpu = entry.architecture.capability;
  return entry.version >= MajorMinor{1, 8} && (gpu.major < 10 || gpu.major == 11) ? 13 : 12;
}

std::optional<MajorMinor> cuda_of_cubin(ByteSource& bytes, ByteRange payload) {
  if (payload.size < 64) return std::nullopt;
  const std::string header = bytes.read(payload.offset, 24);
  if (!header.starts_with("\177ELF")) return std::nullopt;
  // Before format 1.8, the ELF version field held the release: 124 for CUDA 12.4.
  if (const std::uint32_t release = u32_at(header, 20); release >= 100 && release < 130) {
    return MajorMinor{static_cast<int>(release / 10), static_cast<int>(release % 10)};
  }
  return find_toolkit_banner(bytes.read(payload.offset, std::min(payload.size, banner_reach)));
}

bool has_portable_code(const GpuCode& code) {
  return std::ranges::any_of(code.sass, [](const auto& one) { return one.suffix == 0; });
}

struct ListUse {
  const GpuCode* code = nullptr;
  std::size_t count = 0;
  std::uint64_t bytes = 0;
};

/// In the order of first appearance.
std::vector<ListUse> count_lists(const std::vector<FatBinary>& containers) {
  std::vector<ListUse> uses;
  std::map<std::string, std::size_t> positions;
  for (const FatBinary& container : containers) {
    const auto found = positions.try_emplace(container.code.to_string(), uses.size());
    if (found.second) uses.push_back({&container.code});
    ListUse& use = uses[found.first->second];
    ++use.count;
    use.bytes += container.range.size;
  }
  return uses;
}

/// Kernels for one GPU can outnumber the general ones, as Hopper's do in onnxruntime.
bool outranks_commonest(const ListUse& use, const ListUse& commonest) {
  if (breadth(*use.code) <= breadth(*commonest.code)) return false;
  const bool is_special = !has_portable_code(*commonest.code);
  if (is_special && has_portable_code(*use.code)) return true;
  // A project's own files are linked before those of NVIDIA's static libraries, whose lists are wider.
  const bool comes_first = use.code < commonest.code;
  return use.count > 1 && use.count * 3 >= commonest.count && (is_special || comes_first);
}

}  // namespace

std::optional<FatBinary> read_fat_binary(ByteSource& bytes, std::uint64_t offset) {
  if (!lies_within(offset, container_header_size, bytes.size())) return std::nullopt;
  const std::string header = bytes.read(offset, container_header_size);
  const ByteRange entries{offset + container_header_size, u64_at(header, 8)};
  if (!header.starts_with(fat_binary_signature) || !lies_within(entries.offset, entries.size, bytes.size())) {
    return std::nullopt;
  }
  FatBinary container{.range = {offset, container_header_size + entries.size}};
  std::size_t count = 0;
  for (std::uint64_t at = entries.offset; at < entries.end(); ++count) {
    const auto entry = read_fat_entry(bytes, at, entries.end());
    if (!entry || count == entry_limit) return std::nullopt;
    container.uses_zstandard |= entry->uses_zstandard;
    if (entry->kind == ptx_kind) {
      container.code.ptx.push_back(entry->architecture);
      container.cuda = std::max(container.cuda, cuda_of_ptx(entry->version));
    } else if (entry->kind == machine_code_kind) {
      if (container.code.sass.empty()) {
        container.cuda = std::max(container.cuda, cuda_of_cubin(bytes, entry->payload));
      }
      container.code.sass.push_back(entry->architecture);
      container.likely_cuda_major = std::max(container.likely_cuda_major, cuda_major_of_format(*entry));
    }
    at = entry->payload.end();
  }
  sort_unique(container.code.sass);
  sort_unique(container.code.ptx);
  container.code.sass.shrink_to_fit();
  container.code.ptx.shrink_to_fit();
  return container;
}

GpuCode general_code(const std::vector<FatBinary>& containers) {
  std::vector<ListUse> uses = count_lists(containers);
  std::erase_if(uses, [](const ListUse& use) { return *use.code == GpuCode{}; });
  if (uses.empty()) return {};
  // Size breaks a tie with the stub that nvcc adds when it links, which never has the PTX.
  const auto weight = [](const ListUse& use) {
    return std::tuple(use.count, has_portable_code(*use.code), use.bytes);
  };
  std::ranges::stable_sort(uses, [&](const auto& a, const auto& b) { return weight(a) > weight(b); });
  const auto wider =
      std::ranges::find_if(uses, [&](const ListUse& use) { return outranks_commonest(use, uses.front()); });
  return *(wider == uses.end() ? uses.front() : *wider).code;
}

std::size_t breadth(const GpuCode& code) {
  auto capabilities = transformed(code.sass, &Architecture::capability);
  sort_unique(capabilities);
  return capabilities.size();
}

std::optional<MajorMinor> find_toolkit_banner(std::string_view bytes) {
  constexpr std::string_view banner = "Cuda compilation tools, release ";
  const auto* found =
      static_cast<const char*>(::memmem(bytes.data(), bytes.size(), banner.data(), banner.size()));
  if (found == nullptr) return std::nullopt;
  const std::string_view rest =
      bytes.substr(static_cast<std::size_t>(found - bytes.data()) + banner.size(), 8);
  const std::size_t comma = rest.find(',');
  return comma == std::string_view::npos ? std::nullopt : MajorMinor::parse(rest.substr(0, comma));
}

}  // namespace gpustack
