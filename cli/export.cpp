#include "workflows/export.h"

#include <array>

#include "base/text.h"
#include "cli/command.h"
#include "project/local_url.h"
#include "system/files.h"
#include "uv/files.h"
#include "workflows/lock/lock.h"
#include "workflows/target_choice.h"

namespace gpustack {
namespace {

/// Nothing for stdout.
std::optional<std::string> export_output(const Arguments& arguments) {
  const std::optional<std::string> output = arguments.value("--output-file");
  return output == "-" ? std::nullopt : output;
}

ExportOptions::Format export_format(const Arguments& arguments) {
  const std::string output = export_output(arguments).value_or("pylock.toml");
  const std::string name =
      lower(arguments.value("--format").value_or(output.ends_with(".toml") ? "pylock" : "requirements"));
  if (name == "pylock" || name == "pylock.toml") return ExportOptions::Format::pylock;
  if (name == "requirements" || name == "requirements.txt" || name == "requirements-txt") {
    return ExportOptions::Format::requirements;
  }
  throw Error(fmt::format("unknown format `{}`", name), {"the formats are pylock.toml and requirements.txt"});
}

SectionChoice exported_sections(const Arguments& arguments) {
  SectionChoice choice{.extras = arguments.values("--extra"),
                       .all_extras = arguments.flag("--all-extras"),
                       .groups = arguments.values("--group"),
                       .all_groups = arguments.flag("--all-groups"),
                       .excluded_groups = arguments.values("--no-group"),
                       .default_groups = !arguments.flag("--no-default-groups")};
  if (arguments.flag("--no-dev")) choice.excluded_groups.emplace_back("dev");
  return choice;
}

int run_export(const Arguments& arguments, Terminal& terminal) {
  const std::optional<std::string> output = export_output(arguments);
  const std::filesystem::path file = path_from(std::filesystem::current_path(), output.value_or("-"));
  const ExportOptions options{.format = export_format(arguments),
                              .sections = exported_sections(arguments),
                              .hashes = !arguments.flag("--no-hashes"),
                              .folder = file.parent_path()};
  if (contains(std::array{manifest_file_name, lock_file_name, pyproject_file_name, uv_lock_file_name},
               file.filename().string())) {
    throw Error(fmt::format("an export cannot replace {}", file.filename().string()),
                {"name it pylock.toml or requirements.txt"});
  }
  const Project project = load_project(arguments.directory());
  if (const auto reason = find_staleness(project, std::filesystem::exists(project.root / uv_lock_file_name)))
    return terminal.refuse({*reason, {"run `gpustack lock`"}});

  const std::optional<std::string> named = arguments.value("--target");
  const LockedTarget& target = intended_target(project.lock.value(), named);
  const std::string text = export_target(project, target, options, terminal);
  if (!output) {
    terminal.print(text);
    return exit_success;
  }
  write_file(file, text);
  terminal.step(fmt::format("Exported {} to {}", target.target.name, *output));
  return exit_success;
}

}  // namespace

Command export_command() {
  using Takes = Option::Takes;
  return {
      .name = "export",
      .summary = "Write one target's packages as pylock.toml or hashed requirements",
      .example = "gpustack export --target gh200 -o pylock.toml",
      .options = {{"--target", "The target, where the lock has several", Takes::value},
                  {"--format", "pylock.toml or requirements.txt; else by the file's name, else pylock.toml",
                   Takes::value},
                  {"--output-file,-o,--output", "Write this file instead of stdout", Takes::value},
                  {"--extra", "Include this extra", Takes::values},
                  {"--all-extras", "Include every extra"},
                  {"--group", "Include this dependency group", Takes::values},
                  {"--all-groups", "Include every dependency group"},
                  {"--no-group", "Leave out this dependency group", Takes::values},
                  {"--no-dev", "Leave out the group dev"},
                  {"--no-default-groups", "Leave out the default groups; the frameworks stay"},
                  {"--no-hashes", "Write requirements without hashes"}},
      .run = run_export};
}

}  // namespace gpustack
