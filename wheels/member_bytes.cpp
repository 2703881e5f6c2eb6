#include "wheels/member_bytes.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>

#include "base/error.h"
#include "wheels/deflate_tail.h"

namespace gpustack {
namespace {

constexpr std::uint64_t inflated_block_size = 256U << 10U;
constexpr std::size_t recent_block_count = 8;
/// Each takes about 90 kB.
constexpr std::uint64_t checkpoint_limit = 128;
/// Inflating less than this takes no longer than finding a way into the stream.
constexpr std::uint64_t shortest_leap = 8U << 20U;
constexpr std::uint64_t shortest_tail = 1U << 20U;
constexpr std::uint16_t stored_method = 0;
constexpr std::uint16_t deflate_method = 8;

Error damaged_member(std::string_view cause) { return Error(fmt::format("its data is damaged ({})", cause)); }

}  // namespace

/// All that is needed to go on from one place in the member.
class MemberBytes::Position {
 public:
  Position() { isal_inflate_init(&state_); }

  std::uint64_t produced() const { return produced_; }
  std::uint32_t crc() const { return crc_; }

  /// Fills `bytes`.
  void read(ByteSource& archive, ByteRange data, std::uint16_t method, std::string& bytes) {
    if (method == stored_method) {
      bytes = archive.read(data.offset + produced_, bytes.size());
    } else {
      inflate(archive, data, bytes);
    }
    produced_ += bytes.size();
    crc_ = crc32_gzip_refl(crc_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  }

 private:
  /// ISA-L takes about a third of zlib's time.
  void inflate(ByteSource& archive, ByteRange data, std::string& bytes) {
    state_.next_out = reinterpret_cast<std::uint8_t*>(bytes.data());
    state_.avail_out = static_cast<std::uint32_t>(bytes.size());
    while (state_.avail_out > 0) {
      const std::uint64_t left = data.size - consumed_;
      const std::string_view input =
          left == 0 ? std::string_view("")
                    : archive.view(data.offset + consumed_, std::min(left, inflated_block_size));
      // It does not change the input, whatever its signature says.
      state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
      state_.avail_in = static_cast<std::uint32_t>(input.size());
      const std::uint32_t room = state_.avail_out;
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) throw damaged_member("it is no deflate stream");
      consumed_ += input.size() - state_.avail_in;
      if (state_.avail_out == room && state_.avail_in == input.size()) throw damaged_member("it ends early");
    }
  }

  inflate_state state_{};
  std::uint64_t consumed_ = 0;
  std::uint64_t produced_ = 0;
  std::uint32_t crc_ = 0;
};

MemberBytes::MemberBytes(ByteSource& archive, ZipMember member)
    : archive_(archive),
      member_(std::move(member)),
      position_(std::make_unique<Position>()),
      checkpoint_spacing_(
          inflated_block_size *
          std::max<std::uint64_t>(16, member_.size / inflated_block_size / checkpoint_limit)) {
  if (member_.method != stored_method && member_.method != deflate_method) {
    throw Error(fmt::format("it uses zip method {}, and gpustack reads only stored and deflated members",
                            member_.method));
  }
  if (member_.method == stored_method && member_.size != member_.compressed_size) {
    throw damaged_member("its sizes disagree");
  }
  const std::string header = archive_.read(member_.record.offset, zip_local_header_size);
  data_ = {member_.record.offset + zip_data_offset(member_, header), member_.compressed_size};
}

MemberBytes::~MemberBytes() = default;

std::string_view MemberBytes::piece_at(std::uint64_t offset, std::uint64_t /*count*/) {
  const std::uint64_t within = offset % inflated_block_size;
  for (const Block& block : recent_) {
    if (block.offset == offset - within) return std::string_view(block.bytes).substr(within);
  }
  if (leaps_to(offset)) return std::string_view(tail_).substr(tail_.size() - (member_.size - offset));
  move_near(offset);
  while (position_->produced() <= offset) read_block();
  return std::string_view(recent_.back().bytes).substr(within);
}

bool MemberBytes::leaps_to(std::uint64_t offset) {
  const std::uint64_t wanted = member_.size - offset;
  if (!may_leap_ || member_.method != deflate_method) return false;
  if (wanted <= tail_.size()) return true;
  if (offset < position_->produced() + shortest_leap) return false;
  // What has not come out right by a quarter of the stream is not worth more tries.
  while (wanted > tail_.size()) {
    const std::uint64_t count = std::max({shortest_tail, wanted / 4, 2 * tail_input_size_});
    if (wanted > deflate_tail_limit / 2 || count > std::min(data_.size, deflate_tail_limit) / 4) return false;
    tail_input_size_ = count;
    const ByteRange input{data_.end() - count, count};
    archive_.expect(input);
    tail_ = inflate_tail(archive_.read(input.offset, input.size));
  }
  if (tail_.size() > member_.size) throw damaged_member("it is longer than its size");
  return true;
}

void MemberBytes::move_near(std::uint64_t offset) {
  if (checkpoints_.empty()) return;
  const Position& saved =
      *checkpoints_[std::min<std::uint64_t>(offset / checkpoint_spacing_, checkpoints_.size() - 1)];
  if (position_->produced() > offset || position_->produced() < saved.produced()) {
    position_ = std::make_unique<Position>(saved);
  }
}

void MemberBytes::read_block() {
  const std::uint64_t offset = position_->produced();
  // Most members are small, and stay whole among the recent blocks.
  if (offset == checkpoints_.size() * checkpoint_spacing_ &&
      member_.size > recent_block_count * inflated_block_size)
    checkpoints_.push_back(std::make_unique<Position>(*position_));
  std::string bytes;
  if (recent_.size() == recent_block_count) {
    bytes = std::move(recent_.front().bytes);
    recent_.pop_front();
  }
  bytes.resize(std::min(inflated_block_size, member_.size - offset));
  position_->read(archive_, data_, member_.method, bytes);
  if (position_->produced() == member_.size && position_->crc() != member_.crc) {
    throw damaged_member("the CRC is wrong");
  }
  recent_.push_back({offset, std::move(bytes)});
}

}  // namespace gpustack
