#include "system/source_folder.h"

#include "base/lists.h"

namespace gpustack {
namespace {

bool is_source_litter(const fs::path& path, bool is_top) {
  const std::string name = path.filename().string();
  return name == ".git" || name == ".venv" || name == "__pycache__" || name == ".DS_Store" ||
         name.ends_with(".egg-info") || (name.ends_with("_cache") && name.starts_with('.')) ||
         (is_top && (name == "build" || name == "dist"));
}

}  // namespace

std::vector<fs::path> source_folder_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (is_source_litter(entry->path(), entry.depth() == 0)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() || entry->is_symlink()) {
      files.push_back(entry->path().lexically_relative(folder));
    }
  }
  sort_unique(files);
  return files;
}

}  // namespace gpustack
