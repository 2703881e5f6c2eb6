#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "specs/version.h"

namespace gpustack {

/// One file on an index page.
struct PublishedFile {
  std::string name;
  /// Absolute, without credentials or a fragment.
  std::string url;
  /// Empty when the page gives none.
  std::string sha256;
  /// Zero when the page gives none.
  std::uint64_t size = 0;
  /// Seconds since 1970, or zero when the page gives none.
  std::int64_t upload_time = 0;
  std::string requires_python;
  bool yanked = false;
  bool has_sidecar = false;
  std::string sidecar_sha256;
  /// Where the page gives no SHA-256 but another digest of that family, such as "sha512=HEX". Where it
  /// lists the file again with other SHA-256s, as after replacing it, this is "sha256=HEX,HEX".
  std::string other_digest;

  bool has_rival_hashes() const { return other_digest.starts_with("sha256="); }

  /// As in uv, only the lower bounds of `requires_python` count.
  bool admits_python(const Version& python) const;
  bool is_wheel() const { return name.ends_with(".whl"); }
  bool is_platform_wheel() const { return is_wheel() && !name.ends_with("-any.whl"); }
};

/// A project's wheels and sdists on one index, grouped by version. It is one flat block of bytes, which the
/// cache stores as it is, so that only the releases looked at are ever decoded.
class ProjectPage {
 public:
  /// The page of a project that the index does not have.
  ProjectPage() = default;
  /// Files that are not a well-named wheel or sdist of this project are left out.
  ProjectPage(std::string_view project, const std::vector<PublishedFile>& files);
  /// The page whose bytes() these are. `owner` keeps them alive.
  ProjectPage(std::shared_ptr<const void> owner, std::string_view bytes);

  /// The index has the project, though perhaps no file of it that can be used.
  bool exists() const { return !bytes_.empty(); }

  /// A change of their layout needs a new cache format.
  std::string_view bytes() const { return bytes_; }

  /// Newest first. Versions that differ in their local label are separate releases.
  const std::vector<Version>& versions() const { return versions_; }
  /// The files of versions()[release].
  std::vector<PublishedFile> files(std::size_t release) const;
  /// Only those whose name passes, which is much cheaper where a release has a wheel for every platform.
  std::vector<PublishedFile> files(std::size_t release,
                                   const std::function<bool(std::string_view)>& is_wanted) const;

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  std::vector<Version> versions_;
};

}  // namespace gpustack
