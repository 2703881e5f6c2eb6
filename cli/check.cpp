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

std::optional<std::uint64_t> positive_option(const Arguments& arguments, const std::string& name) {
  constexpr std::uint64_t largest = 1'000'000;
  const auto text = arguments.value(name);
  const auto number = text ? parse_number(*text) : std::nullopt;
  if (text && (number.value_or(0) == 0 || *number > largest)) {
    throw Error(fmt::format("{} takes a whole number from 1 to {}, not `{}`", name, largest, *text));
  }
  return number;
}

void refuse_beside(const Arguments& arguments, std::string_view mode, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (arguments.flag(name)) throw Error(fmt::format("{} does not go with {}", name, mode));
  }
}

std::string witness_option(const Arguments& arguments) {
  std::string kind = arguments.value("--witness").value_or("");
  if (kind.empty() || kind == "cupti" || kind == "driver") return kind;
  throw Error(fmt::format("--witness takes `cupti` or `driver`, not `{}`", kind));
}

int merge_node_reports(const Arguments& arguments, Terminal& terminal) {
  refuse_beside(arguments, "--merge", {"--python", "--quick", "--only", "--hardware", "--target"});
  if (!arguments.flag("files"))
    throw Error("--merge needs the files of `gpustack check --json`, or `-` for stdin");
  const MergedReport merged = merge_reports(arguments.values("files"), positive_option(arguments, "--nodes"));
  arguments.flag("--json") ? terminal.print_json(merged_json(merged)) : terminal.print(merged_text(merged));
  return merged.passed() ? exit_success : exit_refused;
}

int watch_command(const Arguments& arguments, Terminal& terminal) {
  refuse_beside(arguments, "a command", {"--merge", "--quick", "--only", "--hardware", "--target"});
  const auto python = arguments.value("--python");
  const auto folder =
      python ? std::optional<std::filesystem::path>(*python) : find_environment(arguments.directory());
  const auto environment = folder ? std::optional(read_environment(*folder)) : std::nullopt;
  const WatchedCommand watched = watch_kernels(arguments.command_line, environment ? &*environment : nullptr,
                                               witness_option(arguments) == "cupti");
  // stdout is the command's own.
  if (arguments.flag("--json")) {
    terminal.print_json(report_json(watched.report));
  } else if (watched.report.passed()) {
    terminal.step(trim(report_text(watched.report)));
  } else {
    terminal.error(watched.report.rows.front().detail, watched.report.rows.front().cures);
  }
  if (watched.status != 0) return watched.status;
  return watched.report.passed() ? exit_success : exit_refused;
}

CheckOptions check_options(const Arguments& arguments) {
  CheckOptions options{.quick = arguments.flag("--quick"),
                       .hardware = arguments.value("--hardware"),
                       .driver = arguments.value("--driver").value_or(""),
                       .avoids_cupti = witness_option(arguments) == "driver",
                       .target = arguments.value("--target")};
  if (!options.hardware && !options.driver.empty()) throw Error("--driver goes with --hardware");
  if (const auto seconds = positive_option(arguments, "--time-limit"))
    options.time_limit = std::chrono::seconds(*seconds);
  for (const std::string& list : arguments.values("--only")) {
    for (const std::string_view name : split(list, ',')) options.only.push_back(normalize_name(trim(name)));
  }
  return options;
}

int print_report(const CheckReport& report, const Arguments& arguments, Terminal& terminal) {
  arguments.flag("--json") ? terminal.print_json(report_json(report)) : terminal.print(report_text(report));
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

int run_check(const Arguments& arguments, Terminal& terminal) {
  if (!arguments.command_line.empty()) return watch_command(arguments, terminal);
  if (arguments.flag("--merge")) return merge_node_reports(arguments, terminal);
  if (arguments.flag("--nodes")) throw Error("--nodes goes with --merge");
  if (arguments.flag("files")) {
    throw Error(fmt::format("unexpected argument `{}`", arguments.values("files").front()),
                {"a command to watch goes after `--`, and reports to sum up after --merge"});
  }
  CheckOptions options = check_options(arguments);
  if (options.only == std::vector<std::string>{"machine"})
    return print_report(check_machine(), arguments, terminal);
  const auto root = find_project_root(arguments.directory());
  if (root && !arguments.flag("--python") && !find_environment(*root))
    return print_report(check_unsynced_project(), arguments, terminal);
  const PythonEnvironment environment =
      choose_environment(arguments.directory(), arguments.value("--python"));
  if (arguments.flag("--link-libraries") && install_library_hook(environment)) {
    terminal.step("Made the environment find its wheels' CUDA libraries");
  }

  std::optional<Manifest> manifest;
  std::optional<Lock> lock;
  if (root) {
    const std::filesystem::path path = *root / manifest_file_name;
    options.manifest = &manifest.emplace(parse_manifest(read_file(path), path.string()));
    // The lock says nothing of some other environment, unless a target is named.
    if (options.target || is_project_environment(environment, *root)) lock = read_lock(*root);
  }
  if (options.target && !lock)
    throw Error("--target needs a project with a lock", {"run `gpustack lock`, or use --hardware"});
  options.lock = lock ? &*lock : nullptr;

  return print_report(check_environment(environment, options, terminal), arguments, terminal);
}

}  // namespace

Command check_command() {
  constexpr auto value = Option::Takes::value;
  return {
      .name = "check",
      .summary = "Prove that an environment, or a command given after `--`, uses the GPU",
      .example = "gpustack check\n  gpustack check -- python train.py\n  gpustack check --merge node-*.json",
      .options = {{"--python,-p", "An interpreter or an environment's folder, instead of the project's",
                   value},
                  {"--quick", "Only the machine and the environment; run no framework"},
                  {"--only", "Only this package, `machine` or `environment`; may be repeated",
                   Option::Takes::values},
                  {"--hardware", "Judge the packages for this machine instead of the one at hand", value},
                  {"--driver", "That machine's driver version", value},
                  {"--target", "The lock's target, instead of the one that the GPU picks", value},
                  {"--time-limit", "Seconds for each framework (default 120)", value},
                  {"--witness", "Count kernels through `cupti` or at the `driver`", value},
                  {"--link-libraries",
                   "First make the environment find its wheels' CUDA libraries, as sync does"},
                  {"--merge", "Sum up many nodes' --json reports"},
                  {"--nodes", "With --merge, fail unless this many nodes reported", value},
                  {"files", "With --merge, the reports; `-` is stdin", Option::Takes::values},
                  {"--json", "Print JSON, on one line"}},
      .run = run_check,
      .takes_command_line = true,
      .command_line_needs_dashes = true};
}

}  // namespace gpustack
