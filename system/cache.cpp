// An entry is a file named by its key's digest. It holds the value, then a checksum of key and value.
#include "system/cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <ctime>

#include "system/descriptor.h"
#include "system/files.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

using Checksum = XXH64_hash_t;

/// Below this, a copy is cheaper than a mapping.
constexpr std::size_t smallest_mapped_entry = std::size_t{32} << 10;

/// Guards against damage, not malice.
Checksum entry_checksum(std::string_view key, std::string_view value) {
  return XXH3_64bits(value.data(), value.size()) ^ XXH3_64bits(key.data(), key.size());
}

// A large entry's time of last change is set to end in nanoseconds taken from its checksum. While it still
// does, nothing else has written to the file, and it need not be summed again. A lock looks at little of each
// page: summing the 35 MB of them for a large stack would add a fifth to its time, and more than double its
// memory.
long seal_of(Checksum checksum) { return static_cast<long>(1 + checksum % 999'999'999); }

bool is_sealed(const Descriptor& file, Checksum checksum) {
  struct stat status {};
  return ::fstat(file.number(), &status) == 0 && status.st_mtim.tv_nsec == seal_of(checksum);
}

void seal(const Descriptor& file, Checksum checksum) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {std::time(nullptr) - 1, seal_of(checksum)}}};
  ::futimens(file.number(), times.data());
}

std::optional<SharedBytes> load_entry(const Descriptor& file, std::size_t size) {
  if (size < smallest_mapped_entry) {
    const auto copy = std::make_shared<std::string>(size, '\0');
    if (::read(file.number(), copy->data(), size) != static_cast<ssize_t>(size)) return std::nullopt;
    return SharedBytes{copy, *copy};
  }
  void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (address == MAP_FAILED) return std::nullopt;
  return SharedBytes{std::shared_ptr<void>(address, [size](void* mapped) { ::munmap(mapped, size); }),
                     {static_cast<const char*>(address), size}};
}

}  // namespace

fs::path cache_folder() {
  if (const auto chosen = environment_variable("GPU_STACK_CACHE_DIR")) return fs::absolute(*chosen);
  if (const auto shared = environment_variable("XDG_CACHE_HOME"); shared && shared->starts_with('/')) {
    return fs::path(*shared) / "gpu-stack";
  }
  if (const auto home = home_folder()) return *home / ".cache/gpu-stack";
  return fs::absolute(".gpu-stack-cache");
}

Cache::Cache(std::string_view bucket) : folder_((cache_folder() / bucket).string()) {}

std::string Cache::path_of(std::string_view key) const { return folder_ + '/' + sha256(key).substr(0, 32); }

std::optional<SharedBytes> Cache::map(std::string_view key) const {
  const Descriptor file(::open(path_of(key).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const std::size_t size = file ? file.size() : 0;
  if (size < sizeof(Checksum)) return std::nullopt;
  std::optional<SharedBytes> entry = load_entry(file, size);
  if (!entry) return std::nullopt;
  Checksum stored = 0;
  std::memcpy(&stored, entry->bytes.data() + size - sizeof stored, sizeof stored);
  entry->bytes.remove_suffix(sizeof stored);
  const bool is_trusted = size >= smallest_mapped_entry && is_sealed(file, stored);
  if (!is_trusted && stored != entry_checksum(key, entry->bytes)) return std::nullopt;
  return entry;
}

std::optional<std::string> Cache::read(std::string_view key) const {
  const std::optional<SharedBytes> entry = map(key);
  if (!entry) return std::nullopt;
  return std::string(entry->bytes);
}

void Cache::write(std::string_view key, std::string_view value) const {
  const std::string path = path_of(key);
  const std::string partial = fmt::format("{}.{}.partial", path, ::syscall(SYS_gettid));
  const auto create = [&] {
    return Descriptor(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  };
  Descriptor file = create();
  if (!file && errno == ENOENT) {
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    file = create();
  }
  const Checksum checksum = entry_checksum(key, value);
  const bool is_written =
      file && file.write(value) && file.write({reinterpret_cast<const char*>(&checksum), sizeof checksum});

  if (is_written && value.size() >= smallest_mapped_entry) seal(file, checksum);
  if (!is_written || ::rename(partial.c_str(), path.c_str()) != 0) ::unlink(partial.c_str());
}

}  // namespace gpustack
