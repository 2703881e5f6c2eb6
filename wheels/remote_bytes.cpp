#include "wheels/remote_bytes.h"

#include <unistd.h>

#include <algorithm>

#include "base/url.h"
#include "system/cache.h"
#include "wheels/zip_directory.h"

namespace gpustack {
namespace {

constexpr std::uint64_t smallest_fetch = 512U << 10U;
constexpr std::uint64_t largest_fetch = 8U << 20U;
constexpr std::size_t kept_fetch_count = 3;

/// The usual temporary folder may be memory, and a wheel can take gigabytes.
fs::path download_parent() {
  std::error_code failed;
  fs::create_directories(cache_folder(), failed);
  return !failed && ::access(cache_folder().c_str(), W_OK) == 0 ? cache_folder() : system_temporary_folder();
}

}  // namespace

RemoteBytes::RemoteBytes(HttpClient& http, std::string url, std::string sha256)
    : http_(http), url_(std::move(url)), sha256_(std::move(sha256)) {
  // Some CDNs refuse a range that counts from the end. Any other range tells the size too.
  if (!fetch(fmt::format("-{}", zip_tail_size), zip_tail_size) && !fetch("0-0", 1)) download();
}

bool RemoteBytes::fetch(const std::string& range, std::uint64_t count) {
  Block block;
  bool is_too_long = false;
  const auto take = [&](std::uint64_t offset, std::string_view bytes) {
    if (block.bytes.empty()) block.offset = offset;
    is_too_long = block.bytes.size() + bytes.size() > count;
    if (!is_too_long) block.bytes += bytes;
    return !is_too_long;
  };
  block.bytes.reserve(count);
  const HttpResponse response = http_.fetch({.url = url_, .range = range, .on_data = take});
  bytes_fetched_ += block.bytes.size();
  if (response.status != 200 && response.status != 206 && !may_refuse_range(response.status)) {
    throw status_error(url_, response.status);
  }
  const auto whole = response.status == 200 ? block.bytes.size() : response.whole_size();
  if (is_too_long || may_refuse_range(response.status) || !whole) return false;
  if (!recent_.empty() && *whole != size_) {
    throw Error(fmt::format("{} changed on the server while it was read", hide_credentials(url_)));
  }
  size_ = *whole;
  if (recent_.size() == kept_fetch_count) recent_.pop_front();
  recent_.push_back(std::move(block));
  return true;
}

void RemoteBytes::download() {
  const fs::path path = folder_.emplace(download_parent()).path() / "download.whl";
  http_.download(url_, path, sha256_);
  size_ = downloaded_.emplace(path).size();
  bytes_fetched_ += size_;
}

std::string_view RemoteBytes::piece_at(std::uint64_t offset, std::uint64_t count) {
  const auto holds = [&](const Block& block) { return offset - block.offset < block.bytes.size(); };
  if (!downloaded_ && std::ranges::none_of(recent_, holds)) {
    const bool goes_on = offset == recent_.back().offset + recent_.back().bytes.size();
    if (!goes_on) run_ = 0;
    // At most a fifth of a run is fetched in vain.
    const std::uint64_t wanted =
        std::min(std::clamp(std::max(count, run_ / 4), smallest_fetch, largest_fetch), size_ - offset);
    run_ += wanted;
    if (!fetch(fmt::format("{}-{}", offset, offset + wanted - 1), wanted)) download();
  }
  if (downloaded_) {
    recent_ = {Block{offset, downloaded_->read(offset, std::min(count, largest_fetch))}};
  }
  const auto block = std::ranges::find_if(recent_, holds);
  if (block == recent_.end()) {
    throw Error(fmt::format("{} answered with another range than was asked for", hide_credentials(url_)));
  }
  return std::string_view(block->bytes).substr(offset - block->offset);
}

}  // namespace gpustack
