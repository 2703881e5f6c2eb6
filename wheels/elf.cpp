#include "wheels/elf.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <map>

#include "base/text.h"
#include "wheels/little_endian.h"

namespace gpustack {
namespace {

// Far above what linkers write, and low enough that a hostile file costs little.
constexpr std::uint64_t dynamic_table_limit = 64U << 10U;
constexpr std::uint64_t section_names_limit = 4U << 20U;
constexpr std::uint64_t dynamic_string_limit = std::uint64_t{1} << 20;
constexpr std::size_t symbol_version_limit = 1024;
constexpr std::uint64_t symbol_tables_limit = 128U << 20U;
constexpr std::size_t symbol_length_limit = 4096;

constexpr std::uint64_t nearby_offset = 64U << 10U;

struct Segment {
  std::uint32_t type = 0;
  std::uint64_t address = 0;
  ByteRange range;
};

using ElfLayout = std::vector<Segment>;

Error damaged_elf(std::string_view part) { return Error(fmt::format("its ELF {} is damaged", part)); }

std::string cpu_of_header(std::string_view header) {
  const std::uint16_t machine = u16_at(header, offsetof(Elf64_Ehdr, e_machine));
  if (machine == EM_X86_64) return "x86_64";
  if (machine == EM_AARCH64) return "aarch64";
  return machine == EM_PPC64 ? "ppc64le" : fmt::format("machine {}", machine);
}

std::optional<std::string> read_file_header(ByteSource& bytes) {
  std::string header = bytes.read_up_to(0, sizeof(Elf64_Ehdr));
  if (!header.starts_with(ELFMAG "\x02\x01")) return std::nullopt;
  if (header.size() < sizeof(Elf64_Ehdr)) throw damaged_elf("header");
  // Kernels for a GPU are ELF files too, and no loader opens them.
  const std::uint16_t machine = u16_at(header, offsetof(Elf64_Ehdr, e_machine));
  if (machine == EM_CUDA || machine == EM_AMDGPU) return std::nullopt;
  return header;
}

ElfLayout read_layout(ByteSource& bytes, std::string_view header) {
  ElfLayout layout;
  const std::size_t count = u16_at(header, offsetof(Elf64_Ehdr, e_phnum));
  if (count > 0 && u16_at(header, offsetof(Elf64_Ehdr, e_phentsize)) != sizeof(Elf64_Phdr)) {
    throw damaged_elf("header");
  }
  const std::string table =
      bytes.read(u64_at(header, offsetof(Elf64_Ehdr, e_phoff)), count * sizeof(Elf64_Phdr));
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Phdr)) {
    const Segment segment{u32_at(table, at),
                          u64_at(table, at + offsetof(Elf64_Phdr, p_vaddr)),
                          {u64_at(table, at + offsetof(Elf64_Phdr, p_offset)),
                           u64_at(table, at + offsetof(Elf64_Phdr, p_filesz))}};
    if (segment.range.size == 0 || (segment.type != PT_LOAD && segment.type != PT_DYNAMIC)) continue;
    if (!lies_within(segment.range.offset, segment.range.size, bytes.size())) {
      throw Error("it is cut short: an ELF segment lies past its end");
    }
    layout.push_back(segment);
  }
  return layout;
}

/// The dynamic section points to its tables by their addresses in memory.
std::uint64_t offset_of_address(const ElfLayout& layout, std::uint64_t address) {
  for (const Segment& segment : layout) {
    if (segment.type == PT_LOAD && address - segment.address < segment.range.size) {
      return segment.range.offset + (address - segment.address);
    }
  }
  throw damaged_elf("dynamic section");
}

/// Values by tag, each tag's in the order written.
using DynamicEntries = std::map<std::uint64_t, std::vector<std::uint64_t>>;

DynamicEntries read_dynamic_entries(ByteSource& bytes, const ElfLayout& layout) {
  const auto dynamic =
      std::ranges::find_if(layout, [](const Segment& segment) { return segment.type == PT_DYNAMIC; });
  if (dynamic == layout.end()) return {};
  const std::string table =
      bytes.read(dynamic->range.offset, std::min(dynamic->range.size, dynamic_table_limit));
  DynamicEntries entries;
  for (std::size_t at = 0; at + sizeof(Elf64_Dyn) <= table.size(); at += sizeof(Elf64_Dyn)) {
    if (u64_at(table, at) == DT_NULL) break;
    entries[u64_at(table, at)].push_back(u64_at(table, at + 8));
  }
  return entries;
}

/// The string table offsets of names such as "GLIBC_2.28".
std::vector<std::uint64_t> needed_version_names(std::string_view table) {
  std::vector<std::uint64_t> names;
  for (std::uint64_t file = 0, step = 1; step != 0; file += step) {
    std::uint64_t version = file + u32_at(table, file + offsetof(Elf64_Verneed, vn_aux));
    for (int left = u16_at(table, file + offsetof(Elf64_Verneed, vn_cnt)); left > 0; --left) {
      if (names.size() == symbol_version_limit) throw damaged_elf("version table");
      names.push_back(u32_at(table, version + offsetof(Elf64_Vernaux, vna_name)));
      version += u32_at(table, version + offsetof(Elf64_Vernaux, vna_next));
    }
    step = u32_at(table, file + offsetof(Elf64_Verneed, vn_next));
  }
  return names;
}

std::string read_c_string(ByteSource& bytes, std::uint64_t offset) {
  for (const std::uint64_t count : {std::uint64_t{128}, std::uint64_t{4096}, dynamic_string_limit}) {
    const std::string text = bytes.read_up_to(offset, count);
    if (const std::size_t end = text.find('\0'); end != std::string::npos) return text.substr(0, end);
  }
  throw damaged_elf("string table");
}

/// In the order of the file, since going back in a deflate stream is dear.
std::map<std::uint64_t, std::string> read_strings(ByteSource& bytes, std::uint64_t table,
                                                  std::vector<std::uint64_t> offsets) {
  sort_unique(offsets);
  std::map<std::uint64_t, std::string> strings;
  for (const std::uint64_t offset : offsets) {
    if (offset > bytes.size()) throw damaged_elf("string table");
    strings[offset] = read_c_string(bytes, table + offset);
  }
  return strings;
}

std::vector<std::string> search_folders(std::string_view path) {
  std::vector<std::string> folders;
  for (const std::string_view folder : split(path, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

/// Empty for a file that is not ELF.
struct SectionTable {
  std::size_t count = 0;
  std::size_t names_index = 0;
  std::uint64_t file_size = 0;
  std::string entries;

  explicit SectionTable(ByteSource& bytes) : file_size(bytes.size()) {
    const auto header = read_file_header(bytes);
    if (!header) return;
    count = u16_at(*header, offsetof(Elf64_Ehdr, e_shnum));
    names_index = u16_at(*header, offsetof(Elf64_Ehdr, e_shstrndx));
    if (names_index >= count) count = 0;
    if (count > 0)
      entries = bytes.read(u64_at(*header, offsetof(Elf64_Ehdr, e_shoff)), count * sizeof(Elf64_Shdr));
  }

  std::uint32_t word(std::size_t index, std::size_t field) const {
    return u32_at(entries, index * sizeof(Elf64_Shdr) + field);
  }

  ByteRange range(std::size_t index) const {
    if (index >= count) throw damaged_elf("section table");
    const std::size_t at = index * sizeof(Elf64_Shdr);
    const ByteRange range{u64_at(entries, at + offsetof(Elf64_Shdr, sh_offset)),
                          u64_at(entries, at + offsetof(Elf64_Shdr, sh_size))};
    if (!lies_within(range.offset, range.size, file_size)) throw damaged_elf("section table");
    return range;
  }
};

}  // namespace

std::optional<ElfHeader> read_elf_header(ByteSource& bytes) {
  const auto header = read_file_header(bytes);
  if (!header) return std::nullopt;
  // patchelf can move the segment table to the end, where reading it would cost a whole deflate stream.
  if (u64_at(*header, offsetof(Elf64_Ehdr, e_phoff)) > nearby_offset)
    return ElfHeader{cpu_of_header(*header), bytes.size()};
  std::uint64_t loaded_end = 0;
  for (const Segment& segment : read_layout(bytes, *header))
    loaded_end = std::max(loaded_end, segment.range.end());
  return ElfHeader{cpu_of_header(*header), loaded_end};
}

std::optional<ElfFile> read_elf(ByteSource& bytes) {
  const auto header = read_file_header(bytes);
  if (!header) return std::nullopt;
  const ElfLayout layout = read_layout(bytes, *header);
  ElfFile file{.cpu = cpu_of_header(*header)};
  DynamicEntries entries = read_dynamic_entries(bytes, layout);
  if (!entries.contains(DT_STRTAB)) return file;

  std::vector<std::uint64_t> versions;
  if (entries.contains(DT_VERNEED)) {
    const std::uint64_t table = offset_of_address(layout, entries[DT_VERNEED].front());
    versions = needed_version_names(bytes.read_up_to(table, dynamic_table_limit));
  }
  std::vector<std::uint64_t> wanted = versions;
  for (const std::uint64_t tag : {DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH}) append(wanted, entries[tag]);
  if (wanted.size() > 2 * symbol_version_limit) throw damaged_elf("dynamic section");
  const auto strings = read_strings(bytes, offset_of_address(layout, entries[DT_STRTAB].front()), wanted);

  for (const std::uint64_t name : entries[DT_NEEDED]) file.needed.push_back(strings.at(name));
  for (const std::uint64_t name : entries[DT_SONAME]) file.soname = strings.at(name);
  for (const std::uint64_t path : entries[DT_RPATH]) file.rpath = search_folders(strings.at(path));
  for (const std::uint64_t path : entries[DT_RUNPATH]) file.runpath = search_folders(strings.at(path));
  for (const std::uint64_t name : versions) {
    const std::string& version = strings.at(name);
    if (version.starts_with("GLIBC_"))
      file.glibc = std::max(file.glibc, MajorMinor::parse(version.substr(6)));
  }
  return file;
}

std::optional<ElfFile> read_elf(const fs::path& path) {
  FileBytes bytes(path);
  try {
    return read_elf(bytes);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
}

ElfSymbols read_elf_symbols(ByteSource& bytes, bool (*is_wanted)(std::string_view)) {
  // By type, since the sections' names lie before the table, where a leap to the end may not reach.
  const SectionTable sections(bytes);
  std::size_t index = 0;
  while (index < sections.count && sections.word(index, offsetof(Elf64_Shdr, sh_type)) != SHT_DYNSYM) ++index;
  if (index == sections.count) return {};
  const ByteRange table_range = sections.range(index);
  const ByteRange names_range = sections.range(sections.word(index, offsetof(Elf64_Shdr, sh_link)));
  if (table_range.size + names_range.size > symbol_tables_limit)
    throw Error(
        fmt::format("its symbols take more than {}, which is the limit", size_in_words(symbol_tables_limit)));
  const std::string table = bytes.read(table_range.offset, table_range.size);
  const std::string names = bytes.read(names_range.offset, names_range.size);
  ElfSymbols symbols;
  std::uint64_t kept = 0;
  for (std::size_t at = 0; at + sizeof(Elf64_Sym) <= table.size(); at += sizeof(Elf64_Sym)) {
    const std::size_t start = u32_at(table, at);
    if (start >= names.size()) throw damaged_elf("symbol table");
    std::string_view name = std::string_view(names).substr(start, symbol_length_limit);
    name = name.substr(0, name.find('\0'));
    if (!is_wanted(name)) continue;
    // Symbols can share their text, so a small table could otherwise fill the memory.
    kept += name.size();
    if (kept > symbol_tables_limit) throw damaged_elf("symbol table");
    if (u16_at(table, at + offsetof(Elf64_Sym, st_shndx)) != SHN_UNDEF) {
      symbols.exported.emplace_back(name);
    } else if (ELF64_ST_BIND(table[at + offsetof(Elf64_Sym, st_info)]) == STB_GLOBAL) {
      symbols.imported.emplace_back(name);
    }
  }
  return symbols;
}

std::optional<ByteRange> find_elf_section(ByteSource& bytes, std::string_view name) {
  const SectionTable sections(bytes);
  if (sections.count == 0) return std::nullopt;
  const ByteRange names_range = sections.range(sections.names_index);
  const std::string names = bytes.read(names_range.offset, std::min(names_range.size, section_names_limit));
  const std::string wanted = std::string(name) + '\0';
  for (std::size_t index = 0; index < sections.count; ++index) {
    const bool is_in_file = sections.word(index, offsetof(Elf64_Shdr, sh_type)) != SHT_NOBITS;
    const std::size_t start = sections.word(index, offsetof(Elf64_Shdr, sh_name));
    if (is_in_file && start < names.size() && names.compare(start, wanted.size(), wanted) == 0)
      return sections.range(index);
  }
  return std::nullopt;
}

}  // namespace gpustack
