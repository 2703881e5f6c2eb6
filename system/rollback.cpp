#include "system/rollback.h"

#include <fcntl.h>
#include <unistd.h>
#include <array>
#include <atomic>
#include <csignal>
#include <exception>

#include "base/lists.h"
#include "system/files.h"

namespace gpustack {
namespace {

constexpr std::array stop_signals = {SIGINT, SIGTERM, SIGHUP};

/// Null while its list is being changed.
std::atomic<const FileRollback*> armed;

}  // namespace

FileRollback::FileRollback() {
  for (const int signal : stop_signals) {
    handlers_.push_back(std::signal(signal, restore_and_die));
    if (handlers_.back() == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

FileRollback::~FileRollback() {
  for (auto original = originals_.rbegin(); original != originals_.rend(); ++original) {
    try {
      if (original->content) {
        write_file(original->path, *original->content);
      } else {
        fs::remove_all(original->new_folder.empty() ? original->path : original->new_folder);
      }
    } catch (const std::exception&) {
      // The fault that led here is the one to report, and the lock will read as stale.
    }
  }
  armed = nullptr;
  for (std::size_t at = 0; at < stop_signals.size(); ++at) std::signal(stop_signals[at], handlers_[at]);
}

void FileRollback::remember(const fs::path& path) {
  if (find_by(originals_, &Original::path, path) != nullptr) return;
  Original original{path, read_file_if_present(path)};
  for (fs::path folder = path.parent_path(); !fs::exists(folder); folder = folder.parent_path())
    original.new_folder = folder;
  armed = nullptr;
  originals_.push_back(std::move(original));
  armed = this;
}

void FileRollback::write(const fs::path& path, std::string_view content) {
  if (read_file_if_present(path) == content) return;
  remember(path);
  write_file(path, content);
}

void FileRollback::commit() {
  armed = nullptr;
  originals_.clear();
}

/// Only system calls are safe here.
void FileRollback::restore_and_die(int signal) {
  const FileRollback* rollback = armed.exchange(nullptr);
  for (std::size_t at = 0; rollback != nullptr && at < rollback->originals_.size(); ++at) {
    const Original& original = rollback->originals_[at];
    if (!original.content) {
      ::unlink(original.path.c_str());
      continue;
    }
    const int file = ::open(original.path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
    [[maybe_unused]] const auto written = ::write(file, original.content->data(), original.content->size());
    ::close(file);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace gpustack
