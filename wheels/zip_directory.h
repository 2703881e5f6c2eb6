#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wheels/byte_source.h"

// The zip format, zip64 included, as pure functions on bytes that the caller fetches. Each throws an Error
// that says what is wrong, such as "it has no zip directory"; the caller adds which file it was.

namespace gpustack {

struct ZipMember {
  /// As the archive has it: never use it as a path unchecked.
  std::string name;
  /// 0 is stored and 8 is deflate.
  std::uint16_t method = 0;
  std::uint32_t crc = 0;
  std::uint64_t compressed_size = 0;
  std::uint64_t size = 0;
  /// Its local header and data. No two members' records overlap.
  ByteRange record;
};

/// This many of a file's last bytes always suffice to find its directory.
constexpr std::size_t zip_tail_size = 65536 + 128;

/// Where the central directory is. `tail` is the end of a file of `file_size` bytes.
ByteRange locate_zip_directory(std::string_view tail, std::uint64_t file_size);

/// The members in the order of the file. `directory` is the range above, which starts at `offset`.
std::vector<ZipMember> parse_zip_directory(std::string_view directory, std::uint64_t offset);

/// Both of the above, for a file whose bytes can be waited for.
std::vector<ZipMember> read_zip_directory(ByteSource& zip);

/// A file such as "METADATA" in a top-level .dist-info folder, that of `package` if there are several.
/// Null when there is none.
const ZipMember* find_dist_info_member(const std::vector<ZipMember>& members, std::string_view package,
                                       std::string_view file);

constexpr std::size_t zip_local_header_size = 30;
/// Where a member's data starts in its record, of which `record` is at least the local header.
std::uint64_t zip_data_offset(const ZipMember& member, std::string_view record);

/// The content, checked against its size and CRC. `record` is the bytes of `member.record`.
/// A member larger than `limit` is an Error.
std::string extract_zip_member(const ZipMember& member, std::string_view record, std::size_t limit);

}  // namespace gpustack
