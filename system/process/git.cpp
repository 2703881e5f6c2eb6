#include "system/process/git.h"

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "system/files.h"

namespace gpustack {
namespace {

Process git(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "git");
  // A hook that runs gpustack has these point at the user's own repository.
  return {.arguments = std::move(arguments),
          .variables = {{"GIT_TERMINAL_PROMPT", "0"},
                        {"GIT_DIR", std::nullopt},
                        {"GIT_WORK_TREE", std::nullopt},
                        {"GIT_INDEX_FILE", std::nullopt}}};
}

std::string git_output(const GitSource& source, const Process& command) {
  const ProcessResult result = run_process(command);
  if (result.status == 0) return result.output;
  throw Error(hide_credentials(fmt::format("cannot fetch {}{}{}: {}", source.repository,
                                           source.revision.empty() ? "" : " at ", source.revision,
                                           result.complaint())));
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

bool GitSource::is_reachable() const {
  return !offline || !contains(repository, ':') || repository.starts_with("file:");
}

void GitSource::require_reachable() const {
  if (is_reachable()) return;
  throw Error(fmt::format("cannot fetch {}: the network is off", hide_credentials(repository)),
              {"run once without --offline, UV_OFFLINE or uv's `offline` setting"});
}

std::string GitSource::current_state() const {
  return git_output(*this, git({"ls-remote", "--", repository, revision.empty() ? "HEAD" : revision}));
}

std::vector<Process> GitSource::checkout_commands(const fs::path& folder, History history) const {
  const std::string place = folder.string();
  std::string wanted = revision.empty() ? "HEAD" : revision;
  std::vector<std::string> fetch = {"-C", place, "fetch"};
  // Whole histories: some projects read their submodules' tags.
  std::vector<std::string> submodules = {
      "-C",     place,         "submodule", "update",
      "--init", "--recursive", "--force",   history == History::whole ? "--quiet" : "--progress"};
  // A repository on this disk may have its submodules there too; one from the network may not.
  if (repository.starts_with('/') || repository.starts_with("file:"))
    submodules.insert(submodules.begin(), {"-c", "protocol.file.allow=always"});

  if (history == History::last_commit) {
    fetch.insert(fetch.end(), {"--progress", "--depth", "1", "origin",
                               tag.empty() ? wanted : fmt::format("+refs/tags/{0}:refs/tags/{0}", tag)});
  } else {
    fetch.insert(fetch.end(), {"--quiet", "--filter=blob:none", "--tags", "--update-head-ok", "origin",
                               "+refs/heads/*:refs/heads/*"});
    // These need not be on a branch, as pull/1/head is not. A short hash cannot be asked for.
    if (wanted == "HEAD" || is_pinned() || contains(wanted, '/')) {
      fetch.push_back(fmt::format("+{}:refs/wanted", wanted));
      wanted = "refs/wanted";
    }
    // Where a tag and a branch share a name, this takes the tag. Plain `checkout` would take the branch.
    wanted += "^{commit}";
  }
  std::vector<Process> commands = {
      git({"init", "--quiet", place}), git({"-C", place, "config", "remote.origin.url", repository}),
      git(fetch), git({"-C", place, "checkout", "--quiet", "--force", "--detach", wanted, "--"}),
      git(submodules)};
  if (history == History::whole) {
    for (Process& command : commands) command.variables["GIT_LFS_SKIP_SMUDGE"] = uses_lfs ? "0" : "1";
  }
  if (offline) commands.back().variables["GIT_ALLOW_PROTOCOL"] = "file";
  return commands;
}

std::string GitSource::check_out(const fs::path& folder) const {
  require_reachable();
  for (const Process& command : checkout_commands(folder, History::whole)) git_output(*this, command);
  return std::string(trim(git_output(*this, git({"-C", folder.string(), "rev-parse", "HEAD"}))));
}

bool wants_lfs(std::string_view url) {
  const std::string lfs = fragment_field(url, "lfs");
  return lfs.empty() ? variable_is_on("UV_GIT_LFS") : lfs == "true";
}

}  // namespace gpustack
