// A library's symbols lie at its end, behind hundreds of megabytes of GPU code. A deflate stream can be
// entered at any block, but a block may copy from the 32 KiB before it. So we look for a bit at which a
// block's header parses, and inflate from there twice: once after zeros and once after ones. A byte that
// comes out the same does not depend on what went before. A false start does not end where the stream does.

#include "wheels/deflate_tail.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>
#include <optional>

namespace gpustack {
namespace {

/// zlib's blocks are far shorter.
constexpr std::size_t longest_search = 256U << 10U;
constexpr int most_false_starts = 16;
constexpr std::size_t deflate_window_size = 32U << 10U;

/// zlib, as ISA-L cannot start in the middle of a byte.
class BitInflater {
 public:
  explicit BitInflater(std::string_view input) : input_(input) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  BitInflater(const BitInflater&) = delete;
  BitInflater& operator=(const BitInflater&) = delete;
  ~BitInflater() { inflateEnd(&stream_); }

  /// Whether a block may start here: a stored one, or one with codes of its own. It must not be the last.
  bool has_header_at(std::size_t bit) {
    const std::size_t at = bit / 8;
    const unsigned kind = pair(at) >> bit % 8 & 0b111U;
    // Its length and the complement of that follow at the next byte. Any three zeros before them will do.
    if (kind == 0b000 && bit % 8 == 5) return (pair(at + 1) ^ pair(at + 3)) == 0xFFFF && pair(at + 1) > 0;
    if (kind != 0b100) return false;
    start_at(bit);
    Bytef unused = 0;
    stream_.next_out = &unused;
    stream_.avail_out = 0;
    return inflate(&stream_, Z_TREES) == Z_OK;
  }

  /// Nothing unless the stream ends just where the input does.
  std::optional<std::string> inflate_from(std::size_t bit, char before) {
    start_at(bit);
    const std::string window(deflate_window_size, before);
    inflateSetDictionary(&stream_, reinterpret_cast<const Bytef*>(window.data()), deflate_window_size);
    std::string output;
    int status = Z_OK;
    while (status == Z_OK && output.size() < deflate_tail_limit) {
      constexpr uInt step = 1U << 20U;
      output.resize(output.size() + step);
      stream_.next_out = reinterpret_cast<Bytef*>(&output[output.size() - step]);
      stream_.avail_out = step;
      status = inflate(&stream_, Z_NO_FLUSH);
      output.resize(output.size() - stream_.avail_out);
    }
    if (status != Z_STREAM_END || stream_.avail_in != 0) return std::nullopt;
    return output;
  }

 private:
  unsigned byte(std::size_t at) const { return static_cast<unsigned char>(input_[at]); }

  unsigned pair(std::size_t at) const { return byte(at) | byte(at + 1) << 8U; }

  void start_at(std::size_t bit) {
    inflateReset(&stream_);
    inflatePrime(&stream_, static_cast<int>(8 - bit % 8), static_cast<int>(byte(bit / 8) >> bit % 8));
    stream_.next_in = reinterpret_cast<const Bytef*>(input_.data()) + bit / 8 + 1;
    stream_.avail_in = static_cast<uInt>(input_.size() - bit / 8 - 1);
  }

  std::string_view input_;
  z_stream stream_{};
};

}  // namespace

std::string inflate_tail(std::string_view input) {
  BitInflater inflater(input);
  int false_starts = 0;
  for (std::size_t bit = 0; bit / 8 + 4 < std::min(input.size(), longest_search); ++bit) {
    if (!inflater.has_header_at(bit)) continue;
    std::optional<std::string> after_zeros = inflater.inflate_from(bit, '\x00');
    if (!after_zeros && ++false_starts < most_false_starts) continue;
    const std::optional<std::string> after_ones =
        after_zeros ? inflater.inflate_from(bit, '\xff') : std::nullopt;
    if (!after_zeros || !after_ones) break;
    const auto last_unknown =
        std::mismatch(after_zeros->rbegin(), after_zeros->rend(), after_ones->rbegin()).first;
    after_zeros->erase(after_zeros->begin(), last_unknown.base());
    return std::move(*after_zeros);
  }
  return {};
}

}  // namespace gpustack
