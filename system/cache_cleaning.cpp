#include "system/cache_cleaning.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"
#include "system/cache.h"
#include "system/descriptor.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// Without their format numbers, so that the folders of older and newer versions are ours too.
constexpr std::array<std::string_view, 13> cache_buckets = {
    "built",    "digests", "fresh",    "hooked", "installed",   "linker-names", "metadata",
    "overlays", "pages",   "prepared", "uv",     "wheel-facts", "work"};

std::string_view bucket_of(std::string_view folder) {
  const std::size_t dash = folder.rfind('-');
  return dash != std::string_view::npos && parse_number(folder.substr(dash + 1)) ? folder.substr(0, dash)
                                                                                 : "";
}

void remove_counting(const fs::path& path, CacheCleaning& cleaning) {
  std::error_code fault;
  const fs::file_status status = fs::symlink_status(path, fault);
  if (fs::is_directory(status)) {
    // Some build tools leave folders that are read-only.
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, fault);
    for (const fs::directory_entry& entry : fs::directory_iterator(path, fault))
      remove_counting(entry.path(), cleaning);
  } else if (fs::is_regular_file(status)) {
    const std::uintmax_t size = fs::file_size(path, fault);
    cleaning.bytes += fault ? 0 : size;
    ++cleaning.files;
  }
  fs::remove(path, fault);
  // Another run may be filling the cache again already.
  if (fault && fault != std::errc::directory_not_empty)
    throw Error(fmt::format("cannot remove {}: {}", path.string(), fault.message()));
}

bool is_locked(const fs::path& path, int access) {
  const Descriptor lock(::open(path.c_str(), access | O_NONBLOCK | O_CLOEXEC));
  return lock && ::flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void remove_abandoned_temporary_folders(const fs::path& parent, CacheCleaning& cleaning) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, absent)) {
    if (!entry.path().filename().string().starts_with(TemporaryFolder::prefix)) continue;
    struct stat status {};
    const bool is_ours = ::lstat(entry.path().c_str(), &status) == 0 && status.st_uid == ::geteuid();
    if (is_ours && !is_locked(entry.path(), O_RDONLY)) remove_counting(entry.path(), cleaning);
  }
}

/// A build holds FOLDER.lock. Those files stay, as a lock that is removed no longer excludes anyone.
void remove_idle_work(const fs::path& work, CacheCleaning& cleaning) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(work, absent)) {
    if (entry.path().extension() == ".lock") continue;
    if (is_locked(entry.path().string() + ".lock", O_RDWR)) {
      cleaning.busy.push_back(entry.path().filename());
    } else {
      remove_counting(entry.path(), cleaning);
    }
  }
}

}  // namespace

CacheCleaning clean_cache(BuiltWheels built_wheels) {
  CacheCleaning cleaning;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache_folder(), absent)) {
    const std::string name = entry.path().filename();
    const std::string_view bucket = bucket_of(name);

    if (bucket == "work") {
      remove_idle_work(entry.path(), cleaning);
    } else if (contains(cache_buckets, bucket) && !(built_wheels == BuiltWheels::kept && bucket == "built")) {
      remove_counting(entry.path(), cleaning);
    }
  }
  for (const fs::path& parent : {cache_folder(), fs::temp_directory_path(absent)})
    remove_abandoned_temporary_folders(parent, cleaning);
  return cleaning;
}

}  // namespace gpustack
