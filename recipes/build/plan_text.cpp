#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "recipes/build/plan.h"
#include "system/files.h"

namespace gpustack {
namespace {

using ShellLines = std::vector<std::string>;

/// Follows what a shell's state would be after the lines so far.
class StepDescriber {
 public:
  ShellLines operator()(const Process& process) {
    ShellLines lines;
    if (!process.directory.empty() && process.directory != directory_) {
      directory_ = process.directory;
      lines.push_back(shell_words({"cd", directory_.string()}));
    }
    // What an earlier step set does not reach this one.
    auto wanted = process.variables;
    for (const auto& changed : variables_)
      wanted.try_emplace(changed.first, environment_variable(changed.first));
    std::vector<std::string> removed;
    for (const auto& [name, value] : wanted) {
      if (value == variables_.try_emplace(name, environment_variable(name)).first->second) continue;
      variables_[name] = value;
      if (value) lines.push_back(fmt::format("export {}={}", name, shell_value(name, *value)));
      if (!value) removed.push_back(name);
    }
    if (!removed.empty()) lines.push_back("unset " + join(removed, " "));
    lines.push_back(shell_words(process.arguments));
    if (!process.input.empty()) {
      lines.back() += " <<'END'";
      for (const std::string_view line : split(trim(process.input), '\n')) lines.emplace_back(line);
      lines.emplace_back("END");
    }
    return lines;
  }

  ShellLines operator()(const DownloadAction& download) const {
    return {fmt::format("# download {} (SHA-256 {})", download.url, download.sha256)};
  }

  ShellLines operator()(const UnpackAction& unpack) const {
    return {fmt::format("# unpack {} into {}", unpack.archive.string(), unpack.to.string())};
  }

  ShellLines operator()(const CopyAction& copy) const {
    return {fmt::format("# copy {} to {}", copy.from.string(), copy.to.string())};
  }

  ShellLines operator()(const WriteAction& write) const { return {"# write " + write.to.string()}; }

  ShellLines operator()(const EditAction& action) const {
    ShellLines lines;
    for (const SourceEdit& edit : action.edits) {
      lines.push_back(fmt::format("# in {}, replace {}{} with {}", edit.file, edit.is_optional ? "any " : "",
                                  double_quoted(edit.find), double_quoted(edit.replace)));
    }
    return lines;
  }

  ShellLines operator()(const LinkAction& link) const {
    return {fmt::format("# in {}, link lib64 to lib, and each lib/NAME.so to NAME.so.N", link.root.string())};
  }

 private:
  static std::string shell_value(const std::string& name, const std::string& value) {
    const std::string inherited = ":" + environment_variable(name).value_or("");
    if (inherited.size() == 1 || !value.ends_with(inherited)) return shell_words({value});
    return fmt::format("{}\"${}\"", shell_words({value.substr(0, value.size() - inherited.size() + 1)}),
                       name);
  }

  fs::path directory_;
  VariableChanges variables_;
};

/// Keeps the line valid for a shell: a variable does not expand between single quotes.
std::string with_work_variable(std::string_view line, const std::string& work) {
  const bool is_comment = line.starts_with('#');
  std::string shortened;
  bool is_quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at).starts_with(work)) {
      shortened += is_quoted ? R"('"$WORK"')" : "$WORK";
      at += work.size() - 1;
      continue;
    }
    if (line[at] == '\'' && !is_comment && (is_quoted || at == 0 || line[at - 1] != '\\'))
      is_quoted = !is_quoted;
    shortened += line[at];
  }
  return shortened;
}

}  // namespace

std::vector<ShellLines> describe_plan(const BuildPlan& plan) {
  StepDescriber describer;
  std::vector<ShellLines> described;
  for (const BuildStep& step : plan.steps) {
    for (std::string& line : described.emplace_back(std::visit(describer, step.action))) {
      line = with_work_variable(hide_credentials(line), plan.work.string());
    }
  }
  described.at(0).insert(described[0].begin(), "WORK=" + shell_words({plan.work.string()}));
  return described;
}

}  // namespace gpustack
