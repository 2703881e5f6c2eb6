#pragma once

#include <deque>
#include <optional>
#include <string>

#include "system/files.h"
#include "system/http/client.h"
#include "wheels/byte_source.h"

namespace gpustack {

/// A file on a server, fetched by ranges that grow while it is read in order. From a server that has no
/// ranges, it is downloaded once to a temporary file.
class RemoteBytes final : public ByteSource {
 public:
  /// A download is checked against `sha256`, unless that is empty.
  RemoteBytes(HttpClient& http, std::string url, std::string sha256);

  std::uint64_t size() const override { return size_; }
  std::uint64_t bytes_fetched() const override { return bytes_fetched_; }

 private:
  struct Block {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  std::string_view piece_at(std::uint64_t offset, std::uint64_t count) override;
  /// False when the server does not serve this range.
  bool fetch(const std::string& range, std::uint64_t count);
  void download();

  HttpClient& http_;
  std::string url_;
  std::string sha256_;
  std::uint64_t size_ = 0;
  std::uint64_t bytes_fetched_ = 0;
  /// How much has been fetched in one unbroken run.
  std::uint64_t run_ = 0;
  std::deque<Block> recent_;
  std::optional<TemporaryFolder> folder_;
  std::optional<FileBytes> downloaded_;
};

}  // namespace gpustack
