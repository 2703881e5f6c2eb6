#include "workflows/export.h"

#include <array>

#include "base/text.h"
#include "cli/values.h"
#include "project/local_url.h"
#include "system/files.h"
#include "uv/files.h"
#include "workflows/lock/lock.h"
#include "workflows/target_choice.h"

namespace gpustack {
namespace {

struct ExportFlags : CommonFlags {
  Option::Value target;
  Option::Value format;
  Option::Value output_file;
  Option::Values extra;
  bool all_extras = false;
  Option::Values group;
  bool all_groups = false;
  Option::Values no_group;
  bool no_dev = false;
  bool no_default_groups = false;
  bool no_hashes = false;
};

/// Nothing for stdout.
std::optional<std::string> export_output(const ExportFlags& flags) {
  return flags.output_file == "-" ? std::nullopt : flags.output_file;
}

ExportOptions::Format export_format(const ExportFlags& flags) {
  const std::string output = export_output(flags).value_or("pylock.toml");
  const std::string name =
      lower(flags.format.value_or(output.ends_with(".toml") ? "pylock" : "requirements"));
  if (name == "pylock" || name == "pylock.toml") return ExportOptions::Format::pylock;
  if (name == "requirements" || name == "requirements.txt" || name == "requirements-txt") {
    return ExportOptions::Format::requirements;
  }
  throw Error(fmt::format("unknown format `{}`", name), {"the formats are pylock.toml and requirements.txt"});
}

SectionChoice exported_sections(const ExportFlags& flags) {
  SectionChoice choice{.extras = flags.extra,
                       .all_extras = flags.all_extras,
                       .groups = flags.group,
                       .all_groups = flags.all_groups,
                       .excluded_groups = flags.no_group,
                       .default_groups = !flags.no_default_groups};
  if (flags.no_dev) choice.excluded_groups.emplace_back("dev");
  return with_uvs_variables(choice);
}

int run_export(const ExportFlags& flags, Terminal& terminal) {
  const std::optional<std::string> output = export_output(flags);
  const fs::path file = path_from(fs::current_path(), output.value_or("-"));
  const ExportOptions options{.format = export_format(flags),
                              .sections = exported_sections(flags),
                              .hashes = !flags.no_hashes,
                              .folder = file.parent_path()};
  if (contains(std::array{manifest_file_name, lock_file_name, pyproject_file_name, uv_lock_file_name},
               file.filename().string())) {
    throw Error(fmt::format("an export cannot replace {}", file.filename().string()),
                {"name it pylock.toml or requirements.txt"});
  }
  const Project project = load_project(flags.directory(), flags.network);
  const bool has_uv_lock = fs::exists(project.root / uv_lock_file_name);
  if (const auto reason = has_uv_lock ? find_staleness(project, terminal, {.gives_benefit_of_doubt = true})
                                      : find_staleness_without_uv_lock(project))
    return terminal.refuse({*reason, {"run `gpustack lock`"}});

  const LockedTarget& target = intended_target(project.lock.value(), flags.target);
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
  const auto flags = std::make_shared<ExportFlags>();
  return {
      .name = "export",
      .summary = "Write one target's packages as pylock.toml or hashed requirements",
      .example = "gpustack export --target gh200 -o pylock.toml",
      .options = {{"--target", "The target, where the lock has several", &flags->target, takes::target()},
                  {"--format", "pylock.toml or requirements.txt; else by the file's name, else pylock.toml",
                   &flags->format, takes::one_of("FORMAT", {"pylock.toml", "requirements.txt"})},
                  {"--output-file,-o,--output", "Write this file instead of stdout", &flags->output_file,
                   takes::file()},
                  {"--extra", "Include this extra", &flags->extra, takes::extra()},
                  {"--all-extras", "Include every extra", &flags->all_extras},
                  {"--group", "Include this dependency group", &flags->group, takes::group()},
                  {"--all-groups", "Include every dependency group", &flags->all_groups},
                  {"--no-group", "Leave out this dependency group", &flags->no_group, takes::group()},
                  {"--no-dev", "Leave out the group dev", &flags->no_dev},
                  {"--no-default-groups", "Leave out the default groups; the frameworks stay",
                   &flags->no_default_groups},
                  {"--no-hashes", "Write requirements without hashes", &flags->no_hashes}},
      .action = {flags, run_export}};
}

}  // namespace gpustack
