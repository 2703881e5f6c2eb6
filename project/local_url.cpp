#include "project/local_url.h"

#include "base/url.h"

namespace gpustack {
namespace {

constexpr std::string_view local_scheme = "file:";

}  // namespace

fs::path path_named_by(std::string_view url) { return path_of_file_url(url).value_or(url); }

fs::path path_from(const fs::path& base, const fs::path& path) {
  const fs::path joined = (base / path).lexically_normal();
  return joined.has_filename() ? joined : joined.parent_path();
}

std::string portable_url(std::string_view url, const fs::path& root) {
  if (!url.starts_with("file:///") || root.empty()) return without_secrets(url);
  const std::string relative = path_named_by(url).lexically_relative(root).string();
  const bool is_elsewhere = relative.empty() || relative.starts_with("../..") ||
                            (relative.starts_with("..") && root.parent_path() == root.root_path());
  return is_elsewhere ? std::string(url) : std::string(local_scheme) + percent_encode(relative, "/");
}

std::string absolute_url(std::string_view url, const fs::path& root) {
  if (!url.starts_with(local_scheme) || url.starts_with("file:/") || root.empty()) return std::string(url);
  return file_url_of(path_from(root, path_named_by(url)));
}

}  // namespace gpustack
