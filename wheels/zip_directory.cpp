#include "wheels/zip_directory.h"

#include <algorithm>

#include "base/text.h"
#include "specs/name.h"
#include "wheels/little_endian.h"
#include "wheels/member_bytes.h"

namespace gpustack {
namespace {

constexpr std::string_view end_signature = "PK\x05\x06";
constexpr std::string_view zip64_locator_signature = "PK\x06\x07";
constexpr std::string_view zip64_end_signature = "PK\x06\x06";
constexpr std::string_view entry_signature = "PK\x01\x02";
constexpr std::string_view local_signature = "PK\x03\x04";
constexpr std::size_t end_record_size = 22;
constexpr std::size_t zip64_locator_size = 20;
constexpr std::size_t entry_size = 46;
constexpr std::uint32_t is_in_zip64_field = 0xFFFFFFFF;
constexpr std::uint64_t zip_directory_limit = std::uint64_t{32} << 20;
constexpr std::size_t zip_member_limit = 200'000;

Error damaged_directory() { return Error("its zip directory is damaged"); }

/// The archive's comment follows this record, and may itself hold the signature.
std::size_t find_end_record(std::string_view tail) {
  for (std::size_t end = tail.size(); end >= end_record_size; --end) {
    const std::size_t at = tail.rfind(end_signature, end - end_record_size);
    if (at == std::string_view::npos) break;
    if (at + end_record_size + u16_at(tail, at + 20) == tail.size()) return at;
    end = at + end_record_size;
  }
  throw Error("it has no zip directory, so it is cut short or is not a wheel");
}

/// The numbers that did not fit their fields follow each other, in this order.
void apply_zip64_field(std::string_view extra, ZipMember& member) {
  while (extra.size() >= 4) {
    const std::string_view field = extra.substr(4, u16_at(extra, 2));
    if (u16_at(extra, 0) == 1) {
      std::size_t at = 0;
      for (std::uint64_t* number : {&member.size, &member.compressed_size, &member.record.offset}) {
        if (*number != is_in_zip64_field) continue;
        *number = u64_at(field, at);
        at += 8;
      }
      return;
    }
    extra.remove_prefix(4 + field.size());
  }
}

ZipMember take_entry(std::string_view& directory) {
  if (directory.size() < entry_size || !directory.starts_with(entry_signature)) throw damaged_directory();
  const std::size_t name_size = u16_at(directory, 28);
  const std::size_t extra_size = u16_at(directory, 30);
  const std::size_t whole = entry_size + name_size + extra_size + u16_at(directory, 32);
  if (whole > directory.size()) throw damaged_directory();
  if ((u16_at(directory, 8) & 1U) != 0) throw Error("it is encrypted");
  ZipMember member{.name = std::string(directory.substr(entry_size, name_size)),
                   .method = u16_at(directory, 10),
                   .crc = u32_at(directory, 16),
                   .compressed_size = u32_at(directory, 20),
                   .size = u32_at(directory, 24),
                   .record = {u32_at(directory, 42), 0}};
  apply_zip64_field(directory.substr(entry_size + name_size, extra_size), member);
  directory.remove_prefix(whole);
  return member;
}

/// A record ends where the next begins. Members that share their data are the trick of zip bombs.
void measure_records(std::vector<ZipMember>& members, std::uint64_t directory_offset) {
  const auto in_file_order = [](const auto& a, const auto& b) { return a.record.offset < b.record.offset; };
  if (!std::is_sorted(members.begin(), members.end(), in_file_order)) {
    std::ranges::sort(members, in_file_order);
  }
  constexpr std::uint64_t longest_header = zip_local_header_size + 2 * std::uint64_t{0xFFFF};
  for (std::size_t i = 0; i < members.size(); ++i) {
    ZipMember& member = members[i];
    const std::uint64_t next = i + 1 < members.size() ? members[i + 1].record.offset : directory_offset;
    if (next > directory_offset || next < member.record.offset) throw damaged_directory();
    const std::uint64_t room = next - member.record.offset;
    if (!lies_within(zip_local_header_size, member.compressed_size, room)) {
      throw Error("its zip directory lists members that overlap");
    }
    member.record.size = member.compressed_size + std::min(room - member.compressed_size, longest_header);
  }
}

}  // namespace

ByteRange locate_zip_directory(std::string_view tail, std::uint64_t file_size) {
  if (tail.size() > file_size) throw damaged_directory();
  const std::uint64_t tail_offset = file_size - tail.size();
  const std::size_t end = find_end_record(tail);
  ByteRange directory{u32_at(tail, end + 16), u32_at(tail, end + 12)};
  if (end >= zip64_locator_size &&
      tail.substr(end - zip64_locator_size).starts_with(zip64_locator_signature)) {
    const std::uint64_t record = u64_at(tail, end - zip64_locator_size + 8) - tail_offset;
    if (record > end || !tail.substr(record).starts_with(zip64_end_signature)) throw damaged_directory();
    directory = {u64_at(tail, record + 48), u64_at(tail, record + 40)};
  }
  if (!lies_within(directory.offset, directory.size, tail_offset + end)) throw damaged_directory();
  if (directory.size > zip_directory_limit) {
    throw Error(fmt::format("its zip directory takes {}, and the limit is {}", size_in_words(directory.size),
                            size_in_words(zip_directory_limit)));
  }
  return directory;
}

std::vector<ZipMember> parse_zip_directory(std::string_view directory, std::uint64_t offset) {
  std::vector<ZipMember> members;
  members.reserve(std::min(directory.size() / entry_size, zip_member_limit));
  while (!directory.empty()) {
    if (members.size() == zip_member_limit) {
      throw Error(fmt::format("it has more than {} members, which is the limit", zip_member_limit));
    }
    members.push_back(take_entry(directory));
  }
  measure_records(members, offset);
  return members;
}

std::vector<ZipMember> read_zip_directory(ByteSource& zip) {
  const std::uint64_t tail = std::min<std::uint64_t>(zip.size(), zip_tail_size);
  const ByteRange directory = locate_zip_directory(zip.read(zip.size() - tail, tail), zip.size());
  return parse_zip_directory(zip.read(directory.offset, directory.size), directory.offset);
}

const ZipMember* find_dist_info_member(const std::vector<ZipMember>& members, std::string_view package,
                                       std::string_view file) {
  const std::string ending = ".dist-info/" + std::string(file);
  const ZipMember* found = nullptr;
  for (const ZipMember& member : members) {
    const std::string_view name = member.name;
    if (!name.ends_with(ending) || name.find('/') != name.size() - file.size() - 1) continue;
    const std::string_view stem = name.substr(0, name.size() - ending.size());
    if (normalize_name(stem.substr(0, stem.rfind('-'))) == package) return &member;
    if (found == nullptr) found = &member;
  }
  return found;
}

std::uint64_t zip_data_offset(const ZipMember& member, std::string_view record) {
  if (record.size() >= zip_local_header_size && record.starts_with(local_signature)) {
    const std::uint64_t offset = zip_local_header_size + u16_at(record, 26) + u16_at(record, 28);
    if (lies_within(offset, member.compressed_size, member.record.size)) return offset;
  }
  throw Error("a member is not where its zip directory says");
}

std::string extract_zip_member(const ZipMember& member, std::string_view record, std::size_t limit) {
  if (member.size > limit) {
    throw Error(fmt::format("{} takes {}, and the limit is {}", member.name, size_in_words(member.size),
                            size_in_words(limit)));
  }
  MemoryBytes archive(record);
  ZipMember alone = member;
  alone.record.offset = 0;
  return MemberBytes(archive, alone).read(0, member.size);
}

}  // namespace gpustack
