#include "system/sha256.h"

// The low-level functions need none of OpenSSL's start-up, and link without the rest of the library.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <span>

#include "base/activity.h"
#include "system/descriptor.h"

namespace gpustack {
namespace {

std::string hex_of(std::span<const unsigned char> digest) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * digest.size());
  for (const unsigned char byte : digest) {
    hex += digits[byte >> 4];
    hex += digits[byte & 15];
  }
  return hex;
}

}  // namespace

struct Sha256::State {
  SHA256_CTX digest;
};

Sha256::Sha256() : state_(std::make_unique<State>()) { SHA256_Init(&state_->digest); }

Sha256::~Sha256() = default;

void Sha256::add(std::string_view bytes) { SHA256_Update(&state_->digest, bytes.data(), bytes.size()); }

std::string Sha256::finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &state_->digest);
  return hex_of(digest);
}

struct LongSha::State {
  std::string name;
  SHA512_CTX digest;
};

LongSha::LongSha(std::string name) : state_(std::make_unique<State>(State{std::move(name), {}})) {
  (state_->name == "sha384" ? SHA384_Init : SHA512_Init)(&state_->digest);
}

LongSha::~LongSha() = default;

void LongSha::add(std::string_view bytes) { SHA512_Update(&state_->digest, bytes.data(), bytes.size()); }

std::string LongSha::finish() {
  std::array<unsigned char, SHA512_DIGEST_LENGTH> digest{};
  SHA512_Final(digest.data(), &state_->digest);
  return state_->name + '=' + hex_of({digest.data(), state_->digest.md_len});
}

std::string sha256(std::string_view bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

std::string sha256_of_file(const fs::path& path) {
  Reporter nobody;
  return sha256_of_file(path, nobody);
}

std::string sha256_of_file(const fs::path& path, Reporter& reporter) {
  const Descriptor file = Descriptor::open_to_read(path);
  Activity hashing(reporter, "Hashing " + path.filename().string());
  hashing.size = file.size();
  Sha256 digest;
  std::string buffer(std::size_t{256} << 10, '\0');
  while (const ssize_t count = ::read(file.number(), buffer.data(), buffer.size())) {
    if (count < 0) throw file_error("read", path);
    digest.add({buffer.data(), static_cast<std::size_t>(count)});
    hashing.done += static_cast<std::uint64_t>(count);
  }
  return digest.finish();
}

}  // namespace gpustack
