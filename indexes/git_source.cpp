#include "indexes/git_source.h"

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "system/process/process.h"

namespace gpustack {
namespace {

ProcessResult try_git(std::vector<std::string> arguments, const std::filesystem::path& folder = {}) {
  arguments.insert(arguments.begin(), "git");
  // A hook that runs gpustack has these point at the user's own repository.
  return run_process({.arguments = std::move(arguments),
                      .directory = folder,
                      .variables = {{"GIT_TERMINAL_PROMPT", "0"},
                                    {"GIT_LFS_SKIP_SMUDGE", "1"},
                                    {"GIT_DIR", std::nullopt},
                                    {"GIT_WORK_TREE", std::nullopt},
                                    {"GIT_INDEX_FILE", std::nullopt}}});
}

std::string git_output(const GitSource& source, std::vector<std::string> arguments,
                       const std::filesystem::path& folder = {}) {
  const ProcessResult result = try_git(std::move(arguments), folder);
  if (result.status == 0) return result.output;
  throw Error(hide_credentials(fmt::format("cannot fetch {}{}{}: {}", source.repository,
                                           source.revision.empty() ? "" : " at ", source.revision,
                                           trim(result.errors))));
}

}  // namespace

GitSource GitSource::parse(std::string_view url) {
  url.remove_prefix(std::string_view("git+").size());
  const std::size_t authority = url.find("://");
  const std::size_t path = authority == std::string_view::npos ? authority : url.find('/', authority + 3);
  const std::size_t at = url.find('@', path);
  GitSource source = {std::string(url.substr(0, at)),
                      at == std::string_view::npos ? "" : percent_decode(url.substr(at + 1))};
  if (path == std::string_view::npos || source.revision.starts_with('-')) {
    throw Error(fmt::format("`git+{}` is not a git address", hide_credentials(url)),
                {"write it as git+https://host/path@revision or git+ssh://git@host/path@revision"});
  }
  return source;
}

bool GitSource::is_pinned() const {
  return revision.size() >= 40 && revision.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string GitSource::current_state() const {
  return git_output(*this, {"ls-remote", "--", repository, revision.empty() ? "HEAD" : revision});
}

void GitSource::check_out(const std::filesystem::path& folder) const {
  // Versions are often made from the history and its tags, so only old files' contents are left behind.
  git_output(*this,
             {"clone", "--quiet", "--filter=blob:none", "--no-checkout", "--", repository, folder.string()});
  if (try_git({"checkout", "--quiet", revision.empty() ? "HEAD" : revision, "--"}, folder).status != 0) {
    // A clone leaves out such references as refs/pull/1/head.
    git_output(*this, {"fetch", "--quiet", "origin", revision}, folder);
    git_output(*this, {"checkout", "--quiet", "FETCH_HEAD"}, folder);
  }
  if (std::filesystem::exists(folder / ".gitmodules")) {
    git_output(*this, {"submodule", "--quiet", "update", "--init", "--recursive"}, folder);
  }
}

}  // namespace gpustack
