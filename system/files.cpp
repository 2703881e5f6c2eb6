#include "system/files.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/activity.h"
#include "base/text.h"
#include "system/descriptor.h"

namespace gpustack {
namespace {

/// Unlike canonical(), this follows a link to a file that does not exist yet.
fs::path link_target(fs::path path) {
  constexpr int most_links = 40;
  std::error_code not_a_link;
  for (int count = 0; count < most_links; ++count) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

std::optional<std::string> read_file_if_present(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (!file) throw file_error("read", path);
  // The size is only a guess: files under /proc claim to be empty.
  std::string content(file.size() + 512, '\0');
  std::size_t filled = 0;
  while (true) {
    if (filled == content.size()) content.resize(filled * 2);
    const ssize_t count = ::read(file.number(), content.data() + filled, content.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw file_error("read", path);
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  content.resize(filled);
  return content;
}

std::string read_file(const fs::path& path) {
  std::optional<std::string> content = read_file_if_present(path);
  if (!content) throw Error(fmt::format("cannot read {}: No such file or directory", path.string()));
  return std::move(*content);
}

bool write_file(const fs::path& path, std::string_view content) {
  struct stat old {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    // A pipe or a device, such as /dev/stdout, must not be replaced.
    const Descriptor stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream || !stream.write(content)) throw file_error("write", path);
    return true;
  }
  if (exists && static_cast<std::size_t>(old.st_size) == content.size() &&
      read_file_if_present(path) == content) {
    return false;
  }
  const fs::path target = link_target(path);
  const auto [file, partial] = open_partial_file(target);
  if (exists) {
    // Best effort: only root may give a file away, and some file systems have no modes.
    [[maybe_unused]] const int owned = ::fchown(file.number(), old.st_uid, old.st_gid);
    ::fchmod(file.number(), old.st_mode & ALLPERMS);
  }
  // Only what was there before can be lost to a power cut, so a new file is not waited for.
  if (::ftruncate(file.number(), 0) != 0 || !file.write(content) || (exists && ::fsync(file.number()) != 0) ||
      ::rename(partial.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(partial.c_str());
    errno = cause;
    throw file_error("write", path);
  }
  return true;
}

std::vector<std::string> words_of_variable(const std::string& variable, char separator) {
  const std::string text = replace_all(environment_variable(variable).value_or(""), "\n", " ");
  std::vector<std::string> words;
  for (const std::string_view word : split(text, separator)) {
    if (!trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

bool variable_is_on(const std::string& name) {
  return contains(split("1 true t yes y on", ' '), lower(trim(environment_variable(name).value_or(""))));
}

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<fs::path> home_folder() {
  if (const auto home = environment_variable("HOME")) return fs::absolute(*home);
  std::string buffer(std::size_t{16} << 10, '\0');
  passwd account{};
  passwd* found = nullptr;
  ::getpwuid_r(::getuid(), &account, buffer.data(), buffer.size(), &found);
  if (found == nullptr || *account.pw_dir != '/') return std::nullopt;
  return account.pw_dir;
}

fs::path config_folder() {
  const fs::path chosen = environment_variable("XDG_CONFIG_HOME").value_or("");
  return chosen.is_absolute() ? chosen : home_folder().value_or("/") / ".config";
}

fs::path system_temporary_folder() {
  std::error_code fault;
  fs::path folder = fs::temp_directory_path(fault);
  if (!fault) return folder;
  const auto chosen = environment_variable("TMPDIR");
  throw Error(fmt::format("cannot use the folder for temporary files{}: {}",
                          chosen ? ", TMPDIR=" + *chosen : "", fault.message()),
              {"make that folder, or set TMPDIR to another"});
}

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) throw file_error("read", path);
  const std::size_t size = file.size();
  if (size == 0) {
    if (fs::is_regular_file(path)) return;
    throw Error(fmt::format("cannot read {}: it is not a regular file", path.string()));
  }
  const void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (address == MAP_FAILED) throw file_error("read", path);
  bytes_ = {static_cast<const char*>(address), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::error_code reported_by_mkdtemp;
  fs::create_directories(parent, reported_by_mkdtemp);
  std::string name = (fs::absolute(parent) / prefix).string() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw file_error("make a folder in", parent);
  path_ = name;
  in_use_ = Descriptor(::open(name.c_str(), O_RDONLY | O_CLOEXEC));
  ::flock(in_use_.number(), LOCK_SH);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

FileLock::FileLock(const fs::path& path, Reporter* told_of_waiting) {
  std::error_code reported_by_open;
  const bool is_folder = fs::is_directory(path, reported_by_open);
  if (!is_folder) fs::create_directories(path.parent_path(), reported_by_open);
  file_ = Descriptor(::open(path.c_str(), O_CLOEXEC | (is_folder ? O_RDONLY : O_RDWR | O_CREAT), 0666));
  if (!file_) throw file_error("lock", path);
  if (::flock(file_.number(), LOCK_EX | LOCK_NB) == 0) return;
  std::optional<Activity> waiting;
  if (told_of_waiting != nullptr)
    waiting.emplace(*told_of_waiting, "Waiting for another gpustack, which holds " + path.string());
  // Any other failure means a file system without locks, as on some clusters. Writes are atomic regardless.
  while (::flock(file_.number(), LOCK_EX) != 0 && errno == EINTR) continue;
}

}  // namespace gpustack
