#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "system/files.h"
#include "system/http/client.h"
#include "wheels/byte_source.h"

namespace gpustack {

/// A file on a server, fetched by ranges. Those that are expected are asked for side by side, and others grow
/// while it is read in order. From a server that has no ranges, it is downloaded once to a temporary file.
class RemoteBytes final : public ByteSource {
 public:
  /// A download is checked against `sha256`, unless that is empty. The first request is for the last
  /// `wanted_tail` bytes, and at least for those that locate a zip directory.
  RemoteBytes(HttpClient& http, std::string url, std::string sha256, std::uint64_t wanted_tail = 0);

  std::uint64_t size() const override { return size_; }
  std::uint64_t bytes_fetched() const override { return bytes_fetched_; }
  void expect(ByteRange range) override;

 private:
  struct Block {
    /// What was asked for, and once it has arrived, what came.
    ByteRange range;
    std::string bytes;
    bool is_too_long = false;
    std::optional<HttpResult> result;
    /// It was not expected, but follows a run.
    bool is_a_guess = false;
  };
  /// Its transfer ends when the last owner lets go.
  using SharedBlock = std::shared_ptr<Block>;

  std::string_view piece_at(std::uint64_t offset, std::uint64_t count) override;
  void fetch_at(std::uint64_t offset, std::uint64_t count);
  SharedBlock take_coming(std::uint64_t offset);
  ByteRange guess_at(std::uint64_t offset, std::uint64_t least) const;
  void ask_for_expected();
  SharedBlock ask(const std::string& header, ByteRange range);
  SharedBlock ask(ByteRange range);
  /// Waits for it. False when the server does not serve this range.
  bool take(const SharedBlock& block);
  void download();

  HttpClient& http_;
  std::string url_;
  std::string sha256_;
  std::uint64_t size_ = 0;
  std::uint64_t bytes_fetched_ = 0;
  /// How much has been fetched in one unbroken run.
  std::uint64_t run_ = 0;
  /// A range goes through these three in turn.
  std::deque<ByteRange> expected_;
  std::deque<SharedBlock> coming_;
  std::deque<SharedBlock> recent_;
  /// An old block's memory. Fresh pages would cost as much as inflating what they hold.
  std::string spare_;
  std::optional<TemporaryFolder> folder_;
  std::optional<FileBytes> downloaded_;
};

}  // namespace gpustack
