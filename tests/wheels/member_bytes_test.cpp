#include <gtest/gtest.h>

#define ZLIB_CONST
#include <zlib.h>

#include <random>

#include "wheels/deflate_tail.h"
#include "wheels/member_bytes.h"

namespace gpustack {
namespace {

/// Sixteen letters give blocks with codes of their own, and all 256 give stored ones.
std::string noise(std::size_t size, unsigned letters, unsigned first_letter = 0) {
  std::minstd_rand random(letters + size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(first_letter + random() / 256 % letters);
  return bytes;
}

std::string deflated(const std::string& content) {
  z_stream stream{};
  EXPECT_EQ(deflateInit2(&stream, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
  std::string packed(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(content.data());
  stream.avail_in = static_cast<uInt>(content.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

TEST(DeflateTail, GivesTheEndFromAnywhereInTheStream) {
  for (const unsigned letters : {16U, 256U}) {
    const std::string end = noise(90'000, 16, 'a');
    const std::string content = noise(600'000, letters) + end;
    const std::string packed = deflated(content);
    for (const std::size_t cut : {1UL, 777UL, packed.size() / 3}) {
      const std::string tail = inflate_tail(std::string_view(packed).substr(cut));
      EXPECT_GE(tail.size(), end.size()) << letters << " " << cut;
      EXPECT_TRUE(content.ends_with(tail)) << letters << " " << cut;
    }
  }
}

TEST(DeflateTail, GivesNothingThatWasCopiedFromBeforeItsStart) {
  std::string content;
  const std::string refrain = noise(100, 256);
  for (std::size_t verse = 0; verse < 3000; ++verse)
    content += noise(100 + verse % 50, 16) + noise(verse, 64).substr(0, 60) + refrain;
  const std::string packed = deflated(content);
  const std::string tail = inflate_tail(std::string_view(packed).substr(packed.size() / 3));
  EXPECT_TRUE(content.ends_with(tail));
  EXPECT_LT(tail.size(), content.size() / 3);
}

TEST(DeflateTail, GivesNothingForWhatIsNoEndOfAStream) {
  const std::string packed = deflated(noise(400'000, 16));
  EXPECT_EQ(inflate_tail(packed.substr(9, packed.size() - 99)), "");
  EXPECT_EQ(inflate_tail(noise(50'000, 256)), "");
  EXPECT_EQ(inflate_tail(""), "");
}

class CountedBytes final : public ByteSource {
 public:
  explicit CountedBytes(std::string bytes) : bytes_(std::move(bytes)) {}

  std::uint64_t size() const override { return bytes_.size(); }
  std::uint64_t bytes_fetched() const override { return count_; }

 private:
  std::string_view piece_at(std::uint64_t offset, std::uint64_t count) override {
    count_ += count;
    return std::string_view(bytes_).substr(offset, count);
  }

  std::string bytes_;
  std::uint64_t count_ = 0;
};

TEST(MemberBytes, ALeapToTheEndReadsLittleAndGivesTheSame) {
  const std::string end = noise(40'000, 256) + noise(50'000, 16);
  const std::string content = noise(9'000'000, 256) + end;
  const std::string record =
      std::string("PK\3\4").append(zip_local_header_size - 4, '\0') + deflated(content);
  const ZipMember member{.method = Z_DEFLATED,
                         .crc = static_cast<std::uint32_t>(
                             crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size())),
                         .compressed_size = record.size() - zip_local_header_size,
                         .size = content.size(),
                         .record = {0, record.size()}};
  for (const bool may_leap : {true, false}) {
    CountedBytes archive(record);
    MemberBytes bytes(archive, member);
    bytes.allow_leaps(may_leap);
    EXPECT_EQ(bytes.read(content.size() - end.size(), end.size()), end);
    EXPECT_EQ(archive.bytes_fetched() < 2'000'000, may_leap);
    EXPECT_EQ(bytes.read(5'000'000, 99), content.substr(5'000'000, 99));
  }
}

}  // namespace
}  // namespace gpustack
