#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/descriptor.h"

namespace gpustack {

class Reporter;

/// Nothing when the file does not exist. Any other fault is an Error that names the path.
std::optional<std::string> read_file_if_present(const fs::path& path);
std::string read_file(const fs::path& path);

/// Replaces the file atomically, keeping its mode and writing through a symbolic link, and makes missing
/// folders. Returns false, and touches nothing, when it already has this content.
bool write_file(const fs::path& path, std::string_view content);

/// Nothing when the variable is unset or empty.
std::optional<std::string> environment_variable(const std::string& name);

/// HOME, else the account's folder, as uv and Python find it. Nothing for a user without an account.
std::optional<fs::path> home_folder();
/// XDG_CONFIG_HOME, else ~/.config.
fs::path config_folder();
/// TMPDIR, else /tmp. An Error when there is no such folder.
fs::path system_temporary_folder();

/// Whether it has one of the values that uv takes for true.
bool variable_is_on(const std::string& name);
std::vector<std::string> words_of_variable(const std::string& variable, char separator = ' ');

/// A whole file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// Removed, with its content, on destruction. One that a killed run leaves is for `cache prune`, which knows
/// it by its prefix and by nobody holding a lock on it.
class TemporaryFolder {
 public:
  static constexpr std::string_view prefix = "gpu-stack-temporary-";

  explicit TemporaryFolder(const fs::path& parent = system_temporary_folder());

  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Descriptor in_use_;
};

/// Waits for an exclusive lock, between processes, on an existing folder or on a file that it creates.
class FileLock {
 public:
  explicit FileLock(const fs::path& path, Reporter* told_of_waiting = nullptr);

 private:
  Descriptor file_;
};

}  // namespace gpustack
