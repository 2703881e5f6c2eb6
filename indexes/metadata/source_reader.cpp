#include "indexes/metadata/source_reader.h"

#include <utility>

#include "base/activity.h"
#include "base/text.h"
#include "base/url.h"
#include "indexes/metadata/source_metadata.h"
#include "indexes/metadata/source_tally.h"
#include "indexes/metadata/wheel_metadata.h"
#include "indexes/pages/page_fields.h"
#include "platforms/frameworks.h"
#include "specs/metadata.h"
#include "system/files.h"
#include "system/host.h"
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

std::string provisional_metadata(const std::string& name, const std::string& version) {
  return fmt::format("Metadata-Version: 1.0\nName: {}\nVersion: {}\n", name, version.empty() ? "0" : version);
}

/// Whether a backend failed for something that the stand-in lacks, or that is built on torch.
bool misses_part_of_torch(std::string_view failure) {
  failure.remove_prefix(std::min(failure.find('\n'), failure.size()));
  for (const char* kind : {"AttributeError: ", "ImportError: ", "ModuleNotFoundError: "}) {
    if (const std::size_t at = failure.find(kind); at != failure.npos)
      return failure.find("'" + torch_name(), at) != failure.npos;
  }
  return false;
}

}  // namespace

SourceReader::SourceReader(HttpClient& http, Reporter& reporter, BuildScope scope)
    : http_(http), reporter_(reporter), scope_(std::move(scope)), cache_("prepared-1") {}

void SourceReader::set_target(std::optional<BackendTarget> target) {
  target_ = std::move(target);
  has_used_target_ = false;
}

/// An answer that depends on the target is kept under a key of its own.
void SourceReader::keep(const std::string& key, const std::string& text) const {
  cache_.write(has_used_target_ ? key_for_target(key) : key, text);
}

std::string SourceReader::remembered(const std::string& key, Changes changes,
                                     const std::function<std::string()>& make) {
  if (changes == Changes::never || !http_.settings().refresh) {
    if (std::optional<std::string> text = cache_.read(key)) return std::move(*text);
    if (std::optional<std::string> text = cache_.read(key_for_target(key))) {
      has_used_target_ = true;
      return std::move(*text);
    }
  }
  const bool had_used_target = std::exchange(has_used_target_, false);
  std::string text = essential_metadata(make());
  keep(key, text);
  has_used_target_ |= had_used_target;
  return text;
}

std::string SourceReader::key_of(std::string_view source, const Version& python) const {
  return fmt::format("{} {} {}{}", source, python.to_string(), source_signs_digest(), scope_.identity);
}

std::string SourceReader::key_for_target(const std::string& key) const {
  if (!target_) return key + " provisional";
  return fmt::format("{} for {} {} {}", key, target_->cuda.to_string(), target_->gpus, target_->torch);
}

/// From the cheapest way to the dearest: a stand-in for torch, the project's uv.lock, and torch itself.
std::string SourceReader::ask_for_target(const LocalSource& source, const SourceSurvey& survey,
                                         const std::string& version, const Version& python) {
  has_used_target_ = true;
  if (!target_) return provisional_metadata(source.name, version);
  const Activity preparing(reporter_, "Preparing the metadata of " + source.label);
  BackendTarget target = *target_;
  if (!survey.uses_torch) target.torch.clear();
  BuildBackend backend(source, scope_);
  try {
    backend.pose_as(target, BuildBackend::Torch::stand_in, survey.tools);
    return published_fields(backend.metadata(python));
  } catch (const Error& fault) {
    if (!fault.is_a_backends) throw;
    reporter_.detail(fault.what());
    if (auto recorded = scope_.recorded ? scope_.recorded(source.name, version) : std::nullopt)
      return std::move(*recorded);
    if (target.torch.empty() || !misses_part_of_torch(fault.what())) throw;
  }
  reporter_.step(
      fmt::format("Fetching {} {}, which may take gigabytes, as {} needs it to tell its requirements",
                  torch_name(), split(target.torch, '+')[0], source.label));
  backend.pose_as(target, BuildBackend::Torch::real, survey.tools);
  return published_fields(backend.metadata(python));
}

std::string SourceReader::read_tree(const LocalSource& source, const Version& python) {
  const SourceFiles files = read_source_files(source);
  const SourceSurvey survey = source.is_member ? SourceSurvey()
                              : files.survey   ? *files.survey
                                               : survey_folder(source.path / source.subdirectory);
  if (const auto text =
          scope_.declared && survey.calls_for_recipe() ? scope_.declared(source.name) : std::nullopt)
    return survey_field(survey) + *text;
  if (const auto text = static_metadata(files, "")) return survey_field(survey) + published_fields(*text);
  if (survey.calls_for_recipe()) return survey_field(survey) + ask_for_target(source, survey, "", python);
  const Activity preparing(reporter_, "Preparing the metadata of " + source.label);
  return survey_field(survey) + published_fields(BuildBackend(source, scope_).metadata(python));
}

/// Walking back through a package's releases can take minutes.
void SourceReader::announce(const PublishedFile& sdist, const std::string& name) {
  const std::string text = fmt::format("Having uv run the build backend of {}", sdist.name);
  const std::string& first = first_prepared_.try_emplace(name, sdist.name).first->second;
  if (first == sdist.name) return reporter_.detail(text);
  reporter_.step(fmt::format("{}, as {} does not fit", text, first));
}

std::shared_future<std::string> SourceReader::prepare_sdist(const PublishedFile& sdist,
                                                            const SourceSurvey& survey,
                                                            const Version& python) {
  const auto at_hand = [](std::string text) {
    return std::async(std::launch::deferred, [known = std::move(text)] { return known; });
  };
  const std::string key = key_of(sdist.sha256, python);
  const auto release = release_of_file(sdist.name);
  const TemporaryFolder folder;
  const LocalSource source = {
      .path = folder.path() / "archive", .name = release ? release->first : "", .label = sdist.name};
  const auto download = [&] {
    http_.download(sdist.url, source.path, sdist.sha256);
    announce(sdist, source.name);
  };
  if (survey.calls_for_recipe() && release) {
    return at_hand(remembered(key, Changes::never, [&] {
      if (target_) download();
      return ask_for_target(source, survey, release->second.to_string(), python);
    }));
  }
  if (release && scope_.on_sdist) scope_.on_sdist(release->first, release->second);
  if (std::optional<std::string> text = cache_.read(key)) return at_hand(std::move(*text));
  download();
  const std::size_t most_at_once = std::clamp<std::size_t>(usable_cores(), 4, 16);
  const Activity preparing(reporter_, "Preparing the metadata of " + sdist.name);
  if (started_.size() >= most_at_once) started_[started_.size() - most_at_once].wait();
  return started_.emplace_back(
      std::async(std::launch::async,
                 [this, key, backend = std::make_shared<const BuildBackend>(source, scope_), python] {
                   std::string text = essential_metadata(backend->metadata(python));
                   cache_.write(key, text);
                   return text;
                 }));
}

std::string SourceReader::read_local(const LocalSource& source, const Version& python) {
  if (!fs::exists(source.path)) throw Error(fmt::format("{} does not exist", source.path.string()));
  // uv's `cache-keys` name more files, and reading anew is right whichever they are.
  const auto pyproject = fs::is_directory(source.path) ? read_source_files(source).pyproject : std::nullopt;
  if (pyproject.value_or("").find("cache-keys") != std::string::npos) return read_tree(source, python);
  const std::string key = key_of(fmt::format("{} {}{}", source.path.string(), source.subdirectory,
                                             modification_times(source.path, source.subdirectory)),
                                 python);
  return remembered(key, Changes::possibly, [&] { return read_tree(source, python); });
}

std::string SourceReader::read_git(LocalSource source, const std::string& url, const Version& python) {
  GitSource git = GitSource::parse(without_fragment(url));
  git.uses_lfs = wants_lfs(url);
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
    const Activity fetching(reporter_, "Fetching " + source.label);
    commit = git.check_out(source.path);
    const std::string commit_field = fmt::format("Source-Commit: {}\n", commit);
    const std::string archive = fragment_field(url, "path");
    if (archive.empty()) {
      std::string text = commit_field + read_tree(source, python);
      if (!scope_.sources_in_checkout) return text;
      return text + scope_.sources_in_checkout(text, source.path, source.path / source.subdirectory);
    }
    source.path /= archive;
    if (!archive.ends_with(".whl")) return read_tree(source, python);
    return read_wheel_metadata(http_, {.name = source.path.filename(), .url = file_url_of(source.path)});
  };
  const bool may_have_moved = !git.is_pinned() && git.is_reachable();
  const bool had_used_target = std::exchange(has_used_target_, false);
  std::string text = remembered(key + (may_have_moved ? git.current_state() : ""), Changes::never, check_out);
  // For when there is no network to ask where the branch is, and for when uv.lock has the commit.
  if (may_have_moved) keep(key, text);
  if (!commit.empty()) keep(key_at(commit), text);
  has_used_target_ |= had_used_target;
  return text;
}

std::string SourceReader::read_direct(const std::string& name, const std::string& url, const Version& python,
                                      bool is_member) {
  LocalSource source = {.subdirectory = fragment_field(url, "subdirectory"),
                        .name = name,
                        .label = without_secrets(url),
                        .is_member = is_member};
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
