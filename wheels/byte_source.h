#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "system/descriptor.h"

namespace gpustack {

class Activity;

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
