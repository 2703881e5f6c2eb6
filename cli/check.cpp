#include "workflows/check/check.h"
#include "base/text.h"
#include "cli/command.h"
#include "runtime/environment/library_hook.h"
#include "runtime/report/merge.h"
#include "specs/name.h"
#include "system/files.h"
#include "workflows/environment_choice.h"

namespace gpustack {
namespace {

struct CheckFlags : CommonFlags {
  Option::Value python;
  bool quick = false;
  Option::Values only;
  Option::Value hardware;
  Option::Value driver;
  Option::Value target;
  Option::Value time_limit;
  Option::Value witness;
  bool link_libraries = false;
  bool merge = false;
  Option::Value nodes;
  Option::Values files;
  bool json = false;
};

std::optional<std::uint64_t> positive_option(std::string_view name, const Option::Value& text) {
  constexpr std::uint64_t largest = 1'000'000;

  const auto number = text ? parse_number(*text) : std::nullopt;
  if (text && (number.value_or(0) == 0 || *number > largest)) {
    throw Error(fmt::format("{} takes a whole number from 1 to {}, not `{}`", name, largest, *text));
  }
  return number;
}

/// For the modes that look at no environment's packages. `other` is one more flag that the mode excludes.
void refuse_environment_flags(const CheckFlags& flags, std::string_view mode,
                              std::pair<const char*, bool> other) {
  for (const auto& [name, is_given] : {other,
                                       {"--quick", flags.quick},
                                       {"--only", !flags.only.empty()},
                                       {"--hardware", flags.hardware.has_value()},
                                       {"--target", flags.target.has_value()}}) {
    if (is_given) throw Error(fmt::format("{} does not go with {}", name, mode));
  }
}

std::string witness_option(const CheckFlags& flags) {
  std::string kind = flags.witness.value_or("");
  if (kind.empty() || kind == "cupti" || kind == "driver") return kind;
  throw Error(fmt::format("--witness takes `cupti` or `driver`, not `{}`", kind));
}

int merge_node_reports(const CheckFlags& flags, Terminal& terminal) {
  refuse_environment_flags(flags, "--merge", {"--python", flags.python.has_value()});
  if (flags.files.empty())
    throw Error("--merge needs the files of `gpustack check --json`, or `-` for stdin");
  const MergedReport merged = merge_reports(flags.files, positive_option("--nodes", flags.nodes));
  flags.json ? terminal.print_json(merged_json(merged)) : terminal.print(merged_text(merged));
  return merged.passed() ? exit_success : exit_refused;
}

int watch_command(const CheckFlags& flags, Terminal& terminal) {
  refuse_environment_flags(flags, "a command", {"--merge", flags.merge});
  const auto folder =
      flags.python ? std::optional<fs::path>(*flags.python) : find_environment(flags.directory());
  const auto environment = folder ? std::optional(read_environment(*folder)) : std::nullopt;
  const WatchedCommand watched = watch_kernels(flags.command_line, environment ? &*environment : nullptr,
                                               witness_option(flags) == "cupti");
  // stdout is the command's own.
  if (flags.json) {
    terminal.print_json(report_json(watched.report));
  } else if (watched.report.passed()) {
    terminal.step(trim(report_text(watched.report)));
  } else {
    terminal.error(watched.report.rows.front().detail, watched.report.rows.front().cures);
  }
  if (watched.status != 0) return watched.status;
  return watched.report.passed() ? exit_success : exit_refused;
}

CheckOptions check_options(const CheckFlags& flags) {
  CheckOptions options{.quick = flags.quick,
                       .hardware = flags.hardware,
                       .driver = flags.driver.value_or(""),
                       .avoids_cupti = witness_option(flags) == "driver",
                       .target = flags.target};
  if (!options.hardware && !options.driver.empty()) throw Error("--driver goes with --hardware");
  if (const auto seconds = positive_option("--time-limit", flags.time_limit))
    options.time_limit = std::chrono::seconds(*seconds);
  for (const std::string& list : flags.only) {
    for (const std::string_view name : split(list, ',')) options.only.push_back(normalize_name(trim(name)));
  }
  return options;
}

int print_report(const CheckReport& report, const CheckFlags& flags, Terminal& terminal) {
  flags.json ? terminal.print_json(report_json(report)) : terminal.print(report_text(report));
  return report.passed() ? exit_success : exit_refused;
}

/// The machine is still worth knowing about, and on a cluster every node must answer with a report.
CheckReport check_unsynced_project() {
  CheckReport report = check_machine();
  CheckRow row{.layer = Layer::environment, .name = "environment"};
  row.fail({"the project has none yet", {"run `gpustack sync`, or name another with --python"}});
  report.rows.push_back(std::move(row));
  return report;
}

int run_check(const CheckFlags& flags, Terminal& terminal) {
  if (!flags.command_line.empty()) return watch_command(flags, terminal);
  if (flags.merge) return merge_node_reports(flags, terminal);
  if (flags.nodes.has_value()) throw Error("--nodes goes with --merge");
  if (!flags.files.empty()) {
    throw Error(fmt::format("unexpected argument `{}`", flags.files.front()),
                {"a command to watch goes after `--`, and reports to sum up after --merge"});
  }
  CheckOptions options = check_options(flags);
  if (options.only == std::vector<std::string>{"machine"})
    return print_report(check_machine(), flags, terminal);
  const auto root = find_project_root(flags.directory());
  if (root && !flags.python.has_value() && !find_environment(*root))
    return print_report(check_unsynced_project(), flags, terminal);
  const PythonEnvironment environment = choose_environment(flags.directory(), flags.python);
  if (flags.link_libraries && install_library_hook(environment)) {
    terminal.step("Made the environment find its wheels' CUDA libraries");
  }

  std::optional<Manifest> manifest;
  std::optional<Lock> lock;
  if (root) {
    const fs::path path = *root / manifest_file_name;
    options.manifest = &manifest.emplace(parse_manifest(read_file(path), path.string()));
    // The lock says nothing of some other environment, unless a target is named.
    if (options.target || is_project_environment(environment, *root)) lock = read_lock(*root);
  }
  if (options.target && !lock)
    throw Error("--target needs a project with a lock", {"run `gpustack lock`, or use --hardware"});
  options.lock = lock ? &*lock : nullptr;

  return print_report(check_environment(environment, options, terminal), flags, terminal);
}

}  // namespace

Command check_command() {
  const auto flags = std::make_shared<CheckFlags>();

  return {
      .name = "check",
      .summary = "Prove that an environment, or a command given after `--`, uses the GPU",
      .example = "gpustack check\n  gpustack check -- python train.py\n  gpustack check --merge node-*.json",
      .options = {{"--python,-p", "An interpreter or an environment's folder, instead of the project's",
                   &flags->python},
                  {"--quick", "Only the machine and the environment; run no framework", &flags->quick},
                  {"--only", "Only this package, `machine` or `environment`; may be repeated", &flags->only},
                  {"--hardware", "Judge the packages for this machine instead of the one at hand",
                   &flags->hardware},
                  {"--driver", "That machine's driver version", &flags->driver},
                  {"--target", "The lock's target, instead of the one that the GPU picks", &flags->target},
                  {"--time-limit", "Seconds for each framework (default 120)", &flags->time_limit},
                  {"--witness", "Count kernels through `cupti` or at the `driver`", &flags->witness},
                  {"--link-libraries",
                   "First make the environment find its wheels' CUDA libraries, as sync does",
                   &flags->link_libraries},
                  {"--merge", "Sum up many nodes' --json reports", &flags->merge},
                  {"--nodes", "With --merge, fail unless this many nodes reported", &flags->nodes},
                  {"files", "With --merge, the reports; `-` is stdin", &flags->files},
                  {"--json", "Print JSON, on one line", &flags->json}},
      .action = {flags, run_check},
      .command_line = Command::CommandLine::after_dashes};
}

}  // namespace gpustack
