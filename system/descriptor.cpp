#include "system/descriptor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace gpustack {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  const Descriptor old(std::exchange(number_, other.release()));
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor Descriptor::open_to_read(const fs::path& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw file_error("read", path);
  return file;
}

Descriptor Descriptor::in_memory(std::string_view content) {
  Descriptor file(::memfd_create("gpustack", MFD_CLOEXEC));
  if (!file || !file.write(content)) throw file_error("write", "a file in memory");
  ::lseek(file.number(), 0, SEEK_SET);
  return file;
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::size_t Descriptor::size() const {
  struct stat status {};
  return ::fstat(number_, &status) == 0 && S_ISREG(status.st_mode) ? static_cast<std::size_t>(status.st_size)
                                                                   : 0;
}

Error file_error(std::string_view action, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return Error(fmt::format("cannot {} {}: {}", action, path.string(), cause));
}

std::pair<Descriptor, fs::path> open_partial_file(const fs::path& path) {
  const fs::path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  std::error_code reported_by_open;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), reported_by_open);
  while (true) {
    Descriptor file(::open(partial.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file) throw file_error("write", path);
    // Some cluster file systems have no locks, which is no reason to stop.
    if (::flock(file.number(), LOCK_EX) != 0) return {std::move(file), partial};
    // The last holder may have renamed it into place while we waited.
    struct stat held {};
    struct stat named {};
    if (::fstat(file.number(), &held) != 0) throw file_error("write", path);
    if (::stat(partial.c_str(), &named) == 0 && named.st_ino == held.st_ino)
      return {std::move(file), partial};
  }
}

}  // namespace gpustack
