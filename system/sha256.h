#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/fs.h"

namespace gpustack {

class Reporter;

// Digests are lower-case hex.
std::string sha256(std::string_view bytes);
std::string sha256_of_file(const fs::path& path);
/// The same, with progress, for a file that may take gigabytes.
std::string sha256_of_file(const fs::path& path, Reporter& reporter);

/// The digest of bytes that arrive piece by piece.
class Sha256 {
 public:
  Sha256();
  ~Sha256();

  void add(std::string_view bytes);
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The same for "sha384" or "sha512", which some indexes give instead.
class LongSha {
 public:
  explicit LongSha(std::string name);
  ~LongSha();

  void add(std::string_view bytes);
  /// As "sha512=HEX".
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpustack
