#include "workflows/init/bring_requirements.h"

#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "project/project.h"
#include "project/python_choice.h"
#include "project/requirements/import.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/process/uv.h"
#include "system/process/uv_options.h"

namespace gpustack {
namespace {

/// A repository's name is no guide: openai/whisper holds openai-whisper. So uv adds it to a scratch project.
std::string ask_uv_for_name(const RequirementLine& line, const fs::path& root, NetworkFlags network,
                            Reporter& reporter) {
  const std::string shown = describe(line, root);
  reporter.step(fmt::format("{} does not name its package, so uv is reading {}", line.place, shown));
  const UvSettings settings = load_uv_settings(root, network);
  const TemporaryFolder scratch;
  const fs::path file = scratch.path() / pyproject_file_name;
  write_file(file, "[project]\nname = \"gpu-stack-scratch\"\nversion = \"0\"\n");
  UvScope scope{.settings = settings_outside_project(settings.files.settings)};
  if (settings.http.offline) scope.variables["UV_OFFLINE"] = "1";
  Process uv =
      uv_outside_project(scope, {"add", "--raw", "--project", scratch.path(), "--requirements", "-"});
  freeze(uv);
  // Unlike an argument, input is not for every user of the machine to read.
  uv.input = (line.path.empty() ? line.requirement.url : file_url_of(line.path)) + "\n";
  const ProcessResult result = run_process(uv);
  const std::vector<std::string> added =
      parse_toml(read_file(file), pyproject_file_name).at("project").strings_at("dependencies");
  if (result.status == 0 && added.size() == 1) return required_name(added.front());
  throw Error(fmt::format("{}: uv could not find the name of the package in {}:\n{}", line.place, shown,
                          hide_credentials(trim(result.complaint()))),
              {fmt::format("write the line as `NAME @ {}`, which needs no look inside", shown)});
}

std::vector<WrittenRequirements> files_to_bring(const Workspace& workspace,
                                                const std::vector<std::string>& files, Reporter& reporter) {
  const LocalProject& root = workspace.root();
  std::vector<WrittenRequirements> written;
  for (const std::string& name : files) {
    const fs::path file = path_from(fs::current_path(), name);
    if (backend_reads(root, file)) {
      reporter.note(fmt::format("the project's build backend reads {}, so `lock` has it already", name), {});
    } else {
      written.push_back({file, read_requirements_file(file, root.folder)});
    }
  }
  if (!files.empty()) return written;
  if (auto found = find_written_requirements(workspace)) {
    if (found->file.filename() != requirements_file_name) {
      reporter.note(fmt::format("{} is compiled from {}, so that is what counts", requirements_file_name,
                                found->file.filename().string()),
                    {fmt::format("to have the compiled versions, give `--requirements {}` instead",
                                 requirements_file_name)});
    }
    written.push_back(std::move(*found));
  }
  return written;
}

void warn_of_hidden_settings(const Workspace& before, const Workspace& after, Reporter& reporter) {
  const auto settings_of = [](const Workspace& workspace) {
    const TomlValue* table = workspace.root().document.find_path({"tool", "uv"});
    return read_uv_config(workspace.root().folder, {table, !workspace.root().owned.empty()});
  };
  const UvConfig old = settings_of(before);
  const UvConfig now = settings_of(after);
  if (old.file_above && after.root().document.find_path({"tool", "uv"}) != nullptr) {
    reporter.warning(
        fmt::format("uv does not read {} once this project has a [tool.uv]", old.file_above->string()),
        {"to keep its settings, copy them under [tool.uv] in pyproject.toml"});
  }
  if (now.reads_pyproject) return;
  const TomlValue* table = after.root().document.find_path({"tool", "uv"});
  if (table == nullptr) return;
  std::vector<std::string> keys;
  for (const TomlValue& setting : table->children) {
    const TomlValue* earlier = before.root().uv_setting(setting.key);
    const UvOption* option = find_uv_option(setting.key);
    if (option != nullptr && !option->is_in_pyproject &&
        (earlier == nullptr || canonical_toml(*earlier) != canonical_toml(setting)))
      keys.push_back("`" + setting.key + "`");
  }
  if (keys.empty()) return;
  reporter.warning(fmt::format("uv takes its settings from another file here, and passes over the new {}",
                               list_in_words(keys)),
                   {"copy that from [tool.uv] to uv.toml, or to the file in UV_CONFIG_FILE"});
}

}  // namespace

std::optional<std::string> bring_requirements(const fs::path& root, Manifest manifest,
                                              const std::vector<std::string>& files, NetworkFlags network,
                                              Reporter& reporter) {
  const Workspace before =
      load_workspace(root, read_file_if_present(root / pyproject_file_name).value_or(""));
  Workspace workspace = before;
  try {
    for (const WrittenRequirements& written : files_to_bring(before, files, reporter)) {
      std::string new_project;
      if (workspace.root().name.empty()) {
        choose_pythons(manifest, root, read_lock(root), {});
        new_project = minimal_pyproject(manifest, root);
      }
      const SourceNamer namer = [&](const RequirementLine& line) {
        return ask_uv_for_name(line, root, network, reporter);
      };
      workspace = load_workspace(root, with_requirements(workspace, new_project, written, namer, reporter));
    }
  } catch (const Error& fault) {
    std::vector<std::string> hints = fault.hints();
    if (files.empty())
      hints.push_back(fmt::format("--no-requirements leaves {} out", requirements_file_name));
    throw Error(fault.what(), hints);
  }
  if (workspace.root().text == before.root().text) return std::nullopt;
  warn_of_hidden_settings(before, workspace, reporter);
  return workspace.root().text;
}

}  // namespace gpustack
