#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "system/descriptor.h"

namespace gpustack {

class Activity;

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
  bool holds(std::uint64_t at) const { return at - offset < size; }
};

/// What is not expected is fetched from a server in pieces of at least this.
constexpr std::uint64_t smallest_fetch = 512U << 10U;

/// A file that may be too large to hold, or far away.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  virtual std::uint64_t size() const = 0;
  /// Over the network, so far.
  virtual std::uint64_t bytes_fetched() const { return 0; }
  /// Exactly these bytes. A range that passes the end is an Error.
  std::string read(std::uint64_t offset, std::uint64_t count);
  /// Fewer where the file ends first.
  std::string read_up_to(std::uint64_t offset, std::uint64_t count);
  /// At least one of these bytes, with no copy. They are valid until the next call.
  std::string_view view(std::uint64_t offset, std::uint64_t count);
  /// These bytes will be read in order, after any that are expected already.
  virtual void expect(ByteRange /*range*/) {}
  /// Whether bytes near the end of a zip member may be had without all before them, and so without its CRC.
  virtual void allow_leaps(bool /*is_allowed*/) {}
  /// From now on, what is read counts as progress of `activity`, which must outlive the reading.
  void count_for(Activity& activity);

 private:
  /// At least one byte from `offset` on, valid until the next call. The caller wants `count` of them.
  virtual std::string_view piece_at(std::uint64_t offset, std::uint64_t count) = 0;

  Activity* activity_ = nullptr;
};

class MemoryBytes final : public ByteSource {
 public:
  explicit MemoryBytes(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t size() const override { return bytes_.size(); }

 private:
  std::string_view piece_at(std::uint64_t offset, std::uint64_t /*count*/) override {
    return bytes_.substr(offset);
  }

  std::string_view bytes_;
};

/// Reads rather than maps, so that a gigabyte file never counts against our memory.
class FileBytes final : public ByteSource {
 public:
  explicit FileBytes(const fs::path& path);

  std::uint64_t size() const override { return size_; }

 private:
  std::string_view piece_at(std::uint64_t offset, std::uint64_t count) override;

  Descriptor file_;
  std::uint64_t size_ = 0;
  std::string buffer_;
};

}  // namespace gpustack
