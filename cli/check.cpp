#include "workflows/check/check.h"

#include <unistd.h>

#include <charconv>

#include "base/text.h"
#include "cli/values.h"
#include "cli/wrapping.h"
#include "runtime/environment/library_hook.h"
#include "runtime/report/merge.h"
#include "runtime/report/shared_output.h"
#include "specs/name.h"
#include "system/files.h"
#include "workflows/base/find_base.h"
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
  Option::Values require;
  Option::Value min_busy;
  Option::Values allow_cpu;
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
  terminal.status("Reading the nodes' reports");
  const MergedReport merged = merge_reports(flags.files, positive_option("--nodes", flags.nodes));
  flags.json ? terminal.print_json(merged_json(merged)) : terminal.print_report(merged_text(merged));
  return merged.passed() ? exit_success : exit_refused;
}

std::vector<std::string> listed_names(const Option::Values& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    for (const std::string_view name : split(list, ',')) names.push_back(normalize_name(trim(name)));
  }
  return names;
}

std::optional<double> percent_option(const Option::Value& text) {
  if (!text) return std::nullopt;
  double percent = 0;
  const char* const end = text->data() + text->size() - (text->ends_with('%') ? 1 : 0);
  const auto [stop, fault] = std::from_chars(text->data(), end, percent);
  if (fault == std::errc() && stop == end && percent >= 0 && percent <= 100) return percent;
  throw Error(fmt::format("--min-busy takes a percentage from 0 to 100, not `{}`", *text));
}

/// The project around the check, if there is one. The options point into it.
struct CheckedProject {
  std::optional<Manifest> manifest;
  std::optional<Lock> lock;

  void read(const CheckFlags& flags, const PythonEnvironment* environment, CheckOptions& options) {
    const auto root = find_project_root(flags.directory());
    if (!root) return;
    options.manifest = &manifest.emplace(read_manifest(*root));
    options.is_the_projects = environment != nullptr && is_project_environment(*environment, *root);
    // The lock says nothing of some other environment, unless a target is named.
    if (flags.command_line.empty() && (options.target || options.is_the_projects)) lock = read_lock(*root);
    options.lock = lock ? &*lock : nullptr;
  }
};

void print_json_report(const CheckReport& report, Terminal& terminal) {
  terminal.print(line_with_piece_digests(report_json(report)) + "\n");
}

CheckOptions check_options(const CheckFlags& flags) {
  CheckOptions options{.quick = flags.quick,
                       .only = listed_names(flags.only),
                       .hardware = flags.hardware,
                       .driver = flags.driver.value_or(""),
                       .avoids_cupti = witness_option(flags) == "driver",
                       .target = flags.target,
                       .allow_cpu = listed_names(flags.allow_cpu)};
  if (!options.hardware && !options.driver.empty()) throw Error("--driver goes with --hardware");
  if (const auto seconds = positive_option("--time-limit", flags.time_limit))
    options.time_limit = std::chrono::seconds(*seconds);
  return options;
}

int check_own_command(const CheckFlags& flags, Terminal& terminal) {
  refuse_environment_flags(flags, "a command", {"--merge", flags.merge});
  const CommandDemands demands{.required = listed_names(flags.require),
                               .least_busy_percent = percent_option(flags.min_busy),
                               .counts_by_cupti = witness_option(flags) == "cupti"};
  if (contains(demands.required, "")) throw Error("--require takes the name of a package");
  CheckOptions options = check_options(flags);
  if (demands.least_busy_percent && options.avoids_cupti)
    throw Error("--min-busy does not go with `--witness driver`, which cannot time kernels");
  const auto folder =
      flags.python ? std::optional<fs::path>(*flags.python) : find_environment(flags.directory());
  const auto environment = folder ? std::optional(read_environment(*folder)) : std::nullopt;
  if (environment) warn_of_lost_base(flags.directory(), *environment, terminal);
  CheckedProject project;
  project.read(flags, environment ? &*environment : nullptr, options);
  const auto [report, status] =
      watch_command(flags.command_line, environment ? &*environment : nullptr, demands, options, terminal);
  // stdout is the command's own.
  if (flags.json) {
    // The command may have left its last line open.
    terminal.print("\n");
    print_json_report(report, terminal);
  } else if (report.passed()) {
    terminal.step(wrap_report(trim(report_text(report)), terminal_width(STDERR_FILENO)));
  } else {
    terminal.error(fmt::format("{}\n{}", report.verdict(),
                               wrap_report(trim(report_rows_text(report)), terminal_width(STDERR_FILENO))),
                   {});
  }
  if (status != 0) return status;
  return report.passed() ? exit_success : exit_refused;
}

int print_report(const CheckReport& report, const CheckFlags& flags, Terminal& terminal) {
  flags.json ? print_json_report(report, terminal) : terminal.print_report(report_text(report));
  return report.passed() ? exit_success : exit_refused;
}

/// The machine is still worth knowing about, and on a cluster every node must answer with a report.
CheckReport machine_and_fault(const Refusal& fault) {
  CheckReport report = check_machine();
  CheckRow row{.layer = Layer::environment, .name = "environment"};
  row.fail(fault);
  report.rows.push_back(std::move(row));
  return report;
}

int check_python(const CheckFlags& flags, CheckOptions options, Terminal& terminal) {
  const auto root = find_project_root(flags.directory());
  if (root && !flags.python.has_value() && !find_environment(*root))
    return print_report(machine_and_fault({"the project has none yet",
                                           {"run `gpustack sync`, or name another with --python"}}),
                        flags, terminal);
  const PythonEnvironment environment = choose_environment(flags.directory(), flags.python);
  if (flags.link_libraries && install_library_hook(environment)) {
    terminal.step("Made the environment find its wheels' CUDA libraries");
  }
  CheckedProject project;
  project.read(flags, &environment, options);
  if (options.target && !project.lock)
    throw Error("--target needs a project with a lock", {"run `gpustack lock`, or use --hardware"});
  return print_report(check_environment(environment, options, terminal), flags, terminal);
}

int run_check(const CheckFlags& flags, Terminal& terminal) {
  if (flags.nodes.has_value() && !flags.merge) throw Error("--nodes goes with --merge");
  if (!flags.files.empty() && !flags.merge) {
    throw Error(fmt::format("unexpected argument `{}`", flags.files.front()),
                {"a command to watch goes after `--`, and reports to sum up after --merge"});
  }
  if (!flags.command_line.empty()) return check_own_command(flags, terminal);
  if (!flags.require.empty() || flags.min_busy)
    throw Error(
        fmt::format("{} goes with a command, after `--`", flags.min_busy ? "--min-busy" : "--require"));
  if (flags.merge) return merge_node_reports(flags, terminal);
  const CheckOptions options = check_options(flags);
  if (options.only == std::vector<std::string>{"machine"})
    return print_report(check_machine(), flags, terminal);
  try {
    return check_python(flags, options, terminal);
  } catch (const Error& error) {
    if (flags.json && environment_variable("SLURM_JOB_ID"))
      print_json_report(machine_and_fault({error.what(), error.hints()}), terminal);
    throw;
  }
}

}  // namespace

Command check_command() {
  const auto flags = std::make_shared<CheckFlags>();

  return {
      .name = "check",
      .summary = "Prove that an environment, or a command given after `--`, uses the GPU",
      .example =
          "gpustack check\n  gpustack check --require torch -- python train.py\n  gpustack check --merge "
          "node-*.json",
      .options =
          {{"--python,-p", "An interpreter or an environment's folder, instead of the project's",
            &flags->python, takes::python()},
           {"--quick", "Only the machine and the environment; run no framework", &flags->quick},
           {"--only", "Only this package, `machine` or `environment`; may be repeated", &flags->only,
            takes::package({"machine", "environment"})},
           {"--hardware", "Judge the packages for this machine instead of the one at hand", &flags->hardware,
            takes::hardware()},
           {"--driver", "That machine's driver version", &flags->driver, {"VERSION"}},
           {"--target", "The lock's target, instead of the one that the GPU picks", &flags->target,
            takes::target()},
           {"--time-limit", "Seconds for each framework (default 120)", &flags->time_limit, {"SECONDS"}},
           {"--witness", "Count kernels through `cupti` or at the `driver`", &flags->witness,
            takes::one_of("KIND", {"cupti", "driver"})},
           {"--require", "With a command, fail unless this package launched kernels; may be repeated",
            &flags->require, takes::package()},
           {"--min-busy",
            "With a command, fail unless a GPU was busy for this percentage of its time",
            &flags->min_busy,
            {"PERCENT"}},
           {"--allow-cpu", "Accept this package as it is, as the manifest's `allow-cpu` does",
            &flags->allow_cpu, takes::package()},
           {"--link-libraries", "First make the environment find its wheels' CUDA libraries, as sync does",
            &flags->link_libraries},
           {"--merge", "Sum up many nodes' --json reports", &flags->merge},
           {"--nodes", "With --merge, fail unless this many nodes reported", &flags->nodes, {"N"}},
           {"files", "With --merge, the reports; `-` is stdin", &flags->files, takes::file()},
           {"--json", "Print JSON, on one line", &flags->json}},
      .action = {flags, run_check},
      .command_line = Command::CommandLine::after_dashes};
}

}  // namespace gpustack
