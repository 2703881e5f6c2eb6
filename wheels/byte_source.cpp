#include "wheels/byte_source.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/activity.h"
#include "wheels/little_endian.h"

namespace gpustack {

namespace {

void require_within(std::uint64_t offset, std::uint64_t count, std::uint64_t size) {
  if (!lies_within(offset, count, size)) throw Error("it is cut short: a record lies past its end");
}

}  // namespace

std::string ByteSource::read(std::uint64_t offset, std::uint64_t count) {
  require_within(offset, count, size());
  std::string bytes;
  bytes.reserve(count);
  while (bytes.size() < count) bytes += view(offset + bytes.size(), count - bytes.size());
  return bytes;
}

std::string_view ByteSource::view(std::uint64_t offset, std::uint64_t count) {
  require_within(offset, count, size());
  const std::string_view piece = piece_at(offset, count).substr(0, count);
  if (activity_ != nullptr) activity_->done += piece.size();
  return piece;
}

std::string ByteSource::read_up_to(std::uint64_t offset, std::uint64_t count) {
  return read(offset, std::min(count, size() - std::min(offset, size())));
}

void ByteSource::count_for(Activity& activity) {
  activity_ = &activity;
  activity.size = size();
}

FileBytes::FileBytes(const fs::path& path) : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!file_) throw file_error("read", path);
  if (!is_regular_file(path)) throw Error(fmt::format("cannot read {}: it is not a file", path.string()));
  size_ = file_.size();
}

std::string_view FileBytes::piece_at(std::uint64_t offset, std::uint64_t count) {
  buffer_.resize(std::min<std::uint64_t>(count, 1U << 20U));
  ssize_t got = 0;
  do {
    got = ::pread(file_.number(), buffer_.data(), buffer_.size(), static_cast<off_t>(offset));
  } while (got < 0 && errno == EINTR);
  if (got <= 0)
    throw Error(got == 0 ? "it shrank while it was read" : std::generic_category().message(errno));
  return {buffer_.data(), static_cast<std::size_t>(got)};
}

}  // namespace gpustack
