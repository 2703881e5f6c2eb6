#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fs.h"

namespace gpustack {

/// Files that change together or not at all. Unless commit() is called, they get their old content back: on
/// destruction, and on SIGINT, SIGTERM or SIGHUP. One may exist at a time.
class FileRollback {
 public:
  FileRollback();
  FileRollback(const FileRollback&) = delete;
  FileRollback& operator=(const FileRollback&) = delete;
  ~FileRollback();

  /// For a file that another program is about to write.
  void remember(const fs::path& path);
  void write(const fs::path& path, std::string_view content);
  void commit();

 private:
  struct Original {
    fs::path path;
    /// Nothing where there was no file.
    std::optional<std::string> content;
    /// The outermost folder that had to be made for it, if any.
    fs::path new_folder;
  };

  static void restore_and_die(int signal);

  std::vector<Original> originals_;
  std::vector<void (*)(int)> handlers_;
};

}  // namespace gpustack
