#include "wheels/remote_bytes.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/url.h"
#include "system/cache.h"
#include "wheels/zip_directory.h"

namespace gpustack {
namespace {

constexpr std::uint64_t largest_fetch = 4U << 20U;
/// Fetching this much in vain takes less time than another request.
constexpr std::uint64_t widest_gap = 256U << 10U;
constexpr std::size_t most_coming = 4;
constexpr std::size_t kept_fetch_count = 3;
/// Up to this much, all that was fetched is kept. A library's tables are read after its code, and each step
/// back would be another request.
constexpr std::uint64_t most_kept_whole = 24U << 20U;

/// The usual temporary folder may be memory, and a wheel can take gigabytes.
fs::path download_parent() {
  std::error_code failed;
  fs::create_directories(cache_folder(), failed);
  return !failed && ::access(cache_folder().c_str(), W_OK) == 0 ? cache_folder() : system_temporary_folder();
}

}  // namespace

RemoteBytes::RemoteBytes(HttpClient& http, std::string url, std::string sha256, std::uint64_t wanted_tail)
    : http_(http), url_(std::move(url)), sha256_(std::move(sha256)) {
  const std::uint64_t tail = std::max<std::uint64_t>(wanted_tail, zip_tail_size);
  // Some CDNs refuse a range that counts from the end. Any other range tells the size too.
  if (!take(ask(fmt::format("-{}", tail), {0, tail})) && !take(ask({0, 1}))) download();
}

void RemoteBytes::expect(ByteRange range) {
  std::erase_if(coming_, [](const SharedBlock& block) { return block->is_a_guess; });
  for (const SharedBlock& block : recent_) {
    if (block->range.holds(range.offset) && block->range.holds(range.end() - 1)) return;
  }
  if (!expected_.empty() && range.offset - expected_.back().end() <= widest_gap) {
    expected_.back().size = range.end() - expected_.back().offset;
  } else if (range.size > 0) {
    expected_.push_back(range);
  }
}

void RemoteBytes::ask_for_expected() {
  while (!expected_.empty() && coming_.size() < most_coming) {
    ByteRange& rest = expected_.front();
    const std::uint64_t count = std::min(rest.size, largest_fetch);
    coming_.push_back(ask({rest.offset, count}));
    rest = {rest.offset + count, rest.size - count};
    if (rest.size == 0) expected_.pop_front();
  }
}

RemoteBytes::SharedBlock RemoteBytes::ask(ByteRange range) {
  return ask(fmt::format("{}-{}", range.offset, range.end() - 1), range);
}

RemoteBytes::SharedBlock RemoteBytes::ask(const std::string& header, ByteRange range) {
  auto block = std::make_shared<Block>(Block{range, std::exchange(spare_, {})});
  block->bytes.clear();
  block->bytes.reserve(range.size);
  const std::weak_ptr<Block> weak = block;
  const auto add = [weak](std::uint64_t offset, std::string_view bytes) {
    const SharedBlock wanted = weak.lock();
    if (!wanted) return false;
    if (wanted->bytes.empty()) wanted->range.offset = offset;
    wanted->is_too_long = wanted->bytes.size() + bytes.size() > wanted->range.size;
    if (!wanted->is_too_long) wanted->bytes += bytes;
    return !wanted->is_too_long;
  };
  http_.start({.url = url_, .range = header, .on_data = add, .goes_first = true}, [weak](HttpResult result) {
    if (const SharedBlock wanted = weak.lock()) wanted->result = std::move(result);
  });
  return block;
}

bool RemoteBytes::take(const SharedBlock& block) {
  // Also where it is there already, so that the next ones are on their way.
  http_.advance();
  while (!block->result) http_.wait();
  if (const Error* error = std::get_if<Error>(&*block->result)) throw *error;
  const HttpResponse& response = std::get<HttpResponse>(*block->result);
  block->range.size = block->bytes.size();
  bytes_fetched_ += block->range.size;
  if (response.status != 200 && response.status != 206 && !may_refuse_range(response.status)) {
    throw status_error(url_, response.status);
  }
  const auto whole = response.status == 200 ? block->range.size : response.whole_size();
  if (block->is_too_long || may_refuse_range(response.status) || !whole) return false;
  if (!recent_.empty() && *whole != size_) {
    throw Error(fmt::format("{} changed on the server while it was read", hide_credentials(url_)));
  }
  size_ = *whole;
  while (recent_.size() >= kept_fetch_count && bytes_fetched_ > most_kept_whole) {
    spare_ = std::move(recent_.front()->bytes);
    recent_.pop_front();
  }
  recent_.push_back(block);
  return true;
}

/// The reader may have passed over some of what was expected.
RemoteBytes::SharedBlock RemoteBytes::take_coming(std::uint64_t offset) {
  const auto holds = [&](const SharedBlock& block) { return block->range.holds(offset); };
  const auto later =
      std::ranges::find_if(expected_, [&](const ByteRange& range) { return range.holds(offset); });
  if (later != expected_.end() && std::ranges::none_of(coming_, holds)) {
    *later = {offset, later->end() - offset};
    expected_.erase(expected_.begin(), later);
    coming_.clear();
    ask_for_expected();
  }
  const auto found = std::ranges::find_if(coming_, holds);
  if (found == coming_.end()) return nullptr;
  SharedBlock block = *found;
  coming_.erase(coming_.begin(), found + 1);
  ask_for_expected();
  return block;
}

/// Up to a third of a run is fetched in vain, and never more than `most_coming` blocks.
ByteRange RemoteBytes::guess_at(std::uint64_t offset, std::uint64_t least) const {
  return {offset,
          std::min(std::clamp(std::max(least, run_ / 6), smallest_fetch, largest_fetch), size_ - offset)};
}

void RemoteBytes::fetch_at(std::uint64_t offset, std::uint64_t count) {
  if (offset != recent_.back()->range.end()) {
    run_ = 0;
    std::erase_if(coming_, [](const SharedBlock& block) { return block->is_a_guess; });
  }
  SharedBlock block = take_coming(offset);
  const bool is_a_guess = block == nullptr || block->is_a_guess;
  if (block == nullptr) block = ask(guess_at(offset, count));
  if (is_a_guess && run_ > 0 && std::ranges::all_of(coming_, &Block::is_a_guess)) {
    const std::size_t ahead = std::clamp<std::size_t>(run_ / (4 * largest_fetch), 2, most_coming);
    for (std::uint64_t next = (coming_.empty() ? block : coming_.back())->range.end();
         coming_.size() < ahead && next < size_; next = coming_.back()->range.end())
      coming_.emplace_back(ask(guess_at(next, 0)))->is_a_guess = true;
  }
  run_ += block->range.size;
  if (!take(block)) download();
}

void RemoteBytes::download() {
  coming_.clear();
  const fs::path path = folder_.emplace(download_parent()).path() / "download.whl";
  http_.download(url_, path, sha256_);
  size_ = downloaded_.emplace(path).size();
  bytes_fetched_ += size_;
}

std::string_view RemoteBytes::piece_at(std::uint64_t offset, std::uint64_t count) {
  const auto holds = [&](const SharedBlock& block) { return block->range.holds(offset); };
  if (!downloaded_ && std::ranges::none_of(recent_, holds)) fetch_at(offset, count);
  if (downloaded_) return downloaded_->view(offset, count);
  const auto block = std::ranges::find_if(recent_, holds);
  if (block == recent_.end()) {
    throw Error(fmt::format("{} answered with another range than was asked for", hide_credentials(url_)));
  }
  return std::string_view((*block)->bytes).substr(offset - (*block)->range.offset);
}

}  // namespace gpustack
