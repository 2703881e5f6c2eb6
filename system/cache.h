#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fs.h"

namespace gpustack {

/// GPU_STACK_CACHE_DIR, else gpu-stack in the user's cache folder.
fs::path cache_folder();

/// Bytes that stay valid as long as any copy of `owner` does.
struct SharedBytes {
  std::shared_ptr<const void> owner;
  std::string_view bytes;
};

/// One kind of cached answer, in a folder of its own. It is only ever a shortcut: a corrupt entry reads as
/// absent, and a failed write is ignored. Any text is a safe key. Many processes may share it.
class Cache {
 public:
  /// `bucket` ends in a format number, as "metadata-1" does.
  explicit Cache(std::string_view bucket);

  std::optional<std::string> read(std::string_view key) const;
  /// As read(), but a large value is mapped rather than copied.
  std::optional<SharedBytes> map(std::string_view key) const;
  void write(std::string_view key, std::string_view value) const;

 private:
  std::string path_of(std::string_view key) const;

  std::string folder_;
};

}  // namespace gpustack
