#include "indexes/metadata/source_reader.h"

#include <thread>

#include "base/url.h"
#include "indexes/metadata/source_metadata.h"
#include "indexes/metadata/wheel_metadata.h"
#include "indexes/pages/page_fields.h"
#include "specs/metadata.h"
#include "system/files.h"
#include "system/http/file_url.h"
#include "system/process/git.h"

namespace gpustack {
namespace {

/// As for uv, a folder's metadata is stale once one of these files has changed.
std::string modification_times(const fs::path& archive_or_folder, const std::string& subdirectory) {
  const fs::path root = archive_or_folder / subdirectory;
  std::string times;
  for (const fs::path& path : {root / "pyproject.toml", root / "setup.py", root / "setup.cfg"}) {
    std::error_code absent;
    const fs::path& watched = fs::is_directory(archive_or_folder) ? path : archive_or_folder;
    times += fmt::format(" {}", fs::last_write_time(watched, absent).time_since_epoch().count());
  }
  return times;
}

}  // namespace

SourceReader::SourceReader(HttpClient& http, Reporter& reporter, BuildScope scope)
    : http_(http), reporter_(reporter), scope_(std::move(scope)), cache_("prepared-1") {}

std::string SourceReader::remembered(const std::string& key, Changes changes,
                                     const std::function<std::string()>& make) const {
  if (changes == Changes::never || !http_.settings().refresh) {
    if (std::optional<std::string> text = cache_.read(key)) return std::move(*text);
  }
  std::string text = essential_metadata(make());
  cache_.write(key, text);
  return text;
}

std::string SourceReader::key_of(std::string_view source, const Version& python) const {
  return fmt::format("{} {}{}", source, python.to_string(), scope_.identity);
}

std::string SourceReader::read_tree(const LocalSource& source, const Version& python) const {
  std::optional<std::string> text = static_metadata(read_source_files(source), "");
  if (text) return std::move(*text);
  reporter_.status(fmt::format("Preparing the metadata of {}", source.label));
  return BuildBackend(source, scope_).metadata(python);
}

std::shared_future<std::string> SourceReader::prepare_sdist(const PublishedFile& sdist,
                                                            const Version& python) {
  const std::string key = key_of(sdist.sha256, python);
  if (std::optional<std::string> text = cache_.read(key)) {
    return std::async(std::launch::deferred, [known = std::move(*text)] { return known; });
  }
  const TemporaryFolder folder;
  const auto release = release_of_file(sdist.name);
  const LocalSource source = {
      .path = folder.path() / "archive", .name = release ? release->first : "", .label = sdist.name};
  http_.download(sdist.url, source.path, sdist.sha256);
  reporter_.detail(fmt::format("Having uv run the build backend of {}", sdist.name));
  const std::size_t most_at_once = std::clamp(std::thread::hardware_concurrency(), 4U, 16U);
  if (started_.size() >= most_at_once) started_[started_.size() - most_at_once].wait();
  return started_.emplace_back(
      std::async(std::launch::async,
                 [this, key, backend = std::make_shared<const BuildBackend>(source, scope_), python] {
                   return remembered(key, Changes::never, [&] { return backend->metadata(python); });
                 }));
}

std::string SourceReader::read_local(const LocalSource& source, const Version& python) const {
  if (!fs::exists(source.path)) throw Error(fmt::format("{} does not exist", source.path.string()));
  // uv's `cache-keys` name more files, and reading anew is right whichever they are.
  const auto pyproject = fs::is_directory(source.path) ? read_source_files(source).pyproject : std::nullopt;
  if (pyproject.value_or("").find("cache-keys") != std::string::npos) return read_tree(source, python);
  const std::string key = key_of(fmt::format("{} {}{}", source.path.string(), source.subdirectory,
                                             modification_times(source.path, source.subdirectory)),
                                 python);
  return remembered(key, Changes::possibly, [&] { return read_tree(source, python); });
}

std::string SourceReader::read_git(LocalSource source, const std::string& url, const Version& python) const {
  GitSource git = GitSource::parse(without_fragment(url));
  const std::string lfs = fragment_field(url, "lfs");
  git.uses_lfs = lfs.empty() ? variable_is_on("UV_GIT_LFS") : lfs == "true";
  const auto key_at = [&](const std::string& revision) {
    return key_of(fmt::format("{} {} {} {}", without_secrets(git.repository), revision, git.uses_lfs,
                              url.substr(without_fragment(url).size())),
                  python);
  };
  const std::string key = key_at(git.revision);
  std::string commit;
  git.offline = http_.settings().offline;
  const auto check_out = [&]() -> std::string {
    const TemporaryFolder folder;
    source.path = folder.path() / "checkout";
    reporter_.status(fmt::format("Fetching {}", source.label));
    commit = git.check_out(source.path);
    reporter_.status("");
    const std::string archive = fragment_field(url, "path");
    if (archive.empty()) {
      std::string text = essential_metadata(read_tree(source, python));
      if (!scope_.sources_in_checkout) return text;
      return text + scope_.sources_in_checkout(text, source.path, source.path / source.subdirectory);
    }
    source.path /= archive;
    if (!archive.ends_with(".whl")) return read_tree(source, python);
    return read_wheel_metadata(http_, {.name = source.path.filename(), .url = file_url_of(source.path)});
  };
  const bool may_have_moved = !git.is_pinned() && git.is_reachable();
  std::string text = remembered(key + (may_have_moved ? git.current_state() : ""), Changes::never, check_out);
  // For when there is no network to ask where the branch is, and for when uv.lock has the commit.
  if (may_have_moved) cache_.write(key, text);
  if (!commit.empty()) cache_.write(key_at(commit), text);
  return text;
}

std::string SourceReader::read_direct(const std::string& name, const std::string& url,
                                      const Version& python) {
  LocalSource source = {
      .subdirectory = fragment_field(url, "subdirectory"), .name = name, .label = without_secrets(url)};
  if (url.starts_with("git+")) return read_git(source, url, python);
  if (const std::optional<fs::path> path = path_of_file_url(url)) {
    source.path = *path;
    source.is_always_built = fs::is_directory(*path);
    return read_local(source, python);
  }
  const std::string digest = digest_or_nothing(fragment_field(url, "sha256"));
  return remembered(key_of(source.label, python), digest.empty() ? Changes::possibly : Changes::never, [&] {
    const TemporaryFolder folder;
    source.path = folder.path() / "archive";
    http_.download(url, source.path, digest);
    return read_tree(source, python);
  });
}

}  // namespace gpustack
