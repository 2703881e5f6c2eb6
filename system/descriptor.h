#pragma once

#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/fs.h"

namespace gpustack {

/// An open file, closed on destruction. False when the call that made it failed.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  /// An Error names the path.
  static Descriptor open_to_read(const fs::path& path);

  /// A file with no name that holds `content`, to be read from its start.
  static Descriptor in_memory(std::string_view content);

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }

  /// False, with errno set, unless all of it was written.
  bool write(std::string_view bytes) const;
  /// Zero for anything but a regular file.
  std::size_t size() const;

 private:
  int number_;
};

/// "cannot ACTION PATH: " and what errno says.
Error file_error(std::string_view action, const fs::path& path);

/// Opens the file in which the next content of `path` is gathered, and waits until no other process has it.
/// Its name is always the same, so the next run takes over what a killed one left.
std::pair<Descriptor, fs::path> open_partial_file(const fs::path& path);

}  // namespace gpustack
