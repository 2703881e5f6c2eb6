#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "wheels/byte_source.h"
#include "wheels/zip_directory.h"

namespace gpustack {

/// A zip member's content, inflated as far as it is read and never held whole. Reading backwards resumes from
/// a saved state of the inflater. Reading the last byte checks the size and the CRC.
class MemberBytes final : public ByteSource {
 public:
  MemberBytes(ByteSource& archive, ZipMember member);
  ~MemberBytes() override;

  std::uint64_t size() const override { return member_.size; }
  void allow_leaps(bool is_allowed) override { may_leap_ = is_allowed; }

 private:
  class Position;
  struct Block {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  std::string_view piece_at(std::uint64_t offset, std::uint64_t count) override;
  /// True when `tail_` has it.
  bool leaps_to(std::uint64_t offset);
  void move_near(std::uint64_t offset);
  void read_block();

  ByteSource& archive_;
  ZipMember member_;
  ByteRange data_;
  bool may_leap_ = false;
  std::unique_ptr<Position> position_;
  std::uint64_t checkpoint_spacing_;
  std::vector<std::unique_ptr<Position>> checkpoints_;
  std::deque<Block> recent_;
  std::string tail_;
  std::uint64_t tail_input_size_ = 0;
};

}  // namespace gpustack
