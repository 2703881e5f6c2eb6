#include "indexes/metadata/source_archive.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "indexes/metadata/wheel_metadata.h"
#include "wheels/zip_directory.h"

namespace gpustack {
namespace {

constexpr std::size_t tar_block_size = 512;
constexpr std::uint64_t unpacked_size_limit = std::uint64_t{2} << 30;
constexpr std::size_t source_zip_limit = std::size_t{256} << 20;

std::string_view tar_field(std::string_view header, std::size_t offset, std::size_t size) {
  const std::string_view field = header.substr(offset, size);
  return field.substr(0, field.find('\0'));
}

std::uint64_t tar_member_size(std::string_view header) {
  const std::string_view octal = trim(tar_field(header, 124, 12));
  std::uint64_t size = 0;
  const char* const end = octal.data() + octal.size();
  if (std::from_chars(octal.data(), end, size, 8).ptr != end) throw Error("it is not a tar archive");
  return size;
}

/// A pax header is lines of "LENGTH key=value".
std::string pax_path(std::string_view records) {
  constexpr std::string_view key = " path=";
  for (const std::string_view record : split(records, '\n')) {
    const std::string_view field = record.substr(std::min(record.find(' '), record.size()));
    if (field.starts_with(key)) return std::string(field.substr(key.size()));
  }
  return {};
}

}  // namespace

/// Inflates a gzip stream and walks the tar inside it.
class SourceArchive::Tar {
 public:
  explicit Tar(SourceArchive& archive) : archive_(archive) {
    constexpr int gzip_only = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
  }
  Tar(const Tar&) = delete;
  Tar& operator=(const Tar&) = delete;
  ~Tar() { inflateEnd(&stream_); }

  bool is_complete() const { return stream_ended_; }

  void add(std::string_view bytes) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    std::array<char, 65536> buffer;
    do {
      // Another gzip member may follow, or padding.
      if (stream_ended_ && (stream_.avail_in == 0 || *stream_.next_in == 0)) return;
      if (stream_ended_) inflateReset(&stream_);
      stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream_.avail_out = buffer.size();
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        throw Error("it is damaged, or is no .tar.gz or .zip");
      stream_ended_ = status == Z_STREAM_END;
      walk({buffer.data(), buffer.size() - stream_.avail_out});
    } while (stream_.avail_in > 0 || stream_.avail_out == 0);
  }

 private:
  void walk(std::string_view bytes) {
    unpacked_ += bytes.size();
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, left_);
      if (keeps_) kept_ += piece;
      bytes.remove_prefix(piece.size());
      left_ -= piece.size();
      if (left_ == 0 && !in_member_) begin_member();
      if (left_ == 0) end_member();
    }
  }

  void begin_member() {
    const std::string header = std::exchange(kept_, {});
    in_member_ = true;
    size_ = tar_member_size(header);
    if (unpacked_ + size_ > unpacked_size_limit) {
      throw Error(fmt::format("it unpacks to more than the limit of {}", size_in_words(unpacked_size_limit)));
    }
    left_ = (size_ + tar_block_size - 1) / tar_block_size * tar_block_size;
    kind_ = header[156];
    std::string path = std::exchange(long_path_, {});
    if (path.empty()) {
      const std::string_view folder = tar_field(header, 257, 6) == "ustar" ? tar_field(header, 345, 155) : "";
      path.append(folder).append(folder.empty() ? "" : "/").append(tar_field(header, 0, 100));
    }
    place_ = kind_ == '0' || kind_ == '\0' ? archive_.place_for(path) : nullptr;
    keeps_ = place_ != nullptr || kind_ == 'L' || kind_ == 'x';
    if (keeps_ && size_ > metadata_size_limit) {
      throw Error(
          fmt::format("its metadata is larger than the limit of {}", size_in_words(metadata_size_limit)));
    }
  }

  void end_member() {
    const std::string_view content = std::string_view(kept_).substr(0, size_);
    if (place_ != nullptr) *place_ = content;
    if (kind_ == 'L') long_path_ = tar_field(content, 0, size_);
    if (kind_ == 'x') long_path_ = pax_path(content);
    kept_.clear();
    in_member_ = false;
    keeps_ = true;
    left_ = tar_block_size;
  }

  SourceArchive& archive_;
  z_stream stream_{};
  bool stream_ended_ = false;
  std::uint64_t unpacked_ = 0;

  // The walk is in a header or in a member, of which `left_` bytes are to come.
  bool in_member_ = false;
  std::uint64_t left_ = tar_block_size;
  bool keeps_ = true;
  std::string kept_;

  char kind_ = 0;
  std::uint64_t size_ = 0;
  std::optional<std::string>* place_ = nullptr;
  std::string long_path_;
};

SourceArchive::SourceArchive(std::string subdirectory) : subdirectory_(std::move(subdirectory)) {
  if (!subdirectory_.empty() && !subdirectory_.ends_with('/')) subdirectory_ += '/';
}

SourceArchive::~SourceArchive() = default;

std::optional<std::string>* SourceArchive::place_for(std::string_view path) {
  if (path.starts_with("./")) path.remove_prefix(2);
  path.remove_prefix(path.find('/') + 1);
  if (!path.starts_with(subdirectory_)) return nullptr;
  path.remove_prefix(subdirectory_.size());
  if (path == "PKG-INFO") return &files_.pkg_info;
  return path == "pyproject.toml" ? &files_.pyproject : nullptr;
}

void SourceArchive::add(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!tar_ && zip_.empty() && !bytes.starts_with('P')) tar_ = std::make_unique<Tar>(*this);
  if (tar_) return tar_->add(bytes);
  if (zip_.size() + bytes.size() > source_zip_limit) {
    throw Error(
        fmt::format("it is larger than the limit of {} for a source zip", size_in_words(source_zip_limit)));
  }
  zip_ += bytes;
}

void SourceArchive::read_zip() {
  const std::string_view zip = zip_;
  const ByteRange directory =
      locate_zip_directory(zip.substr(zip.size() - std::min(zip.size(), zip_tail_size)), zip.size());
  for (const ZipMember& member :
       parse_zip_directory(zip.substr(directory.offset, directory.size), directory.offset)) {
    std::optional<std::string>* place = place_for(member.name);
    if (place == nullptr || *place) continue;
    *place =
        extract_zip_member(member, zip.substr(member.record.offset, member.record.size), metadata_size_limit);
  }
}

void SourceArchive::finish() {
  if (!zip_.empty()) return read_zip();
  if (!tar_ || !tar_->is_complete()) throw Error("it is cut short");
}

}  // namespace gpustack
