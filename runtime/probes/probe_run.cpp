#include "runtime/probes/probe_run.h"

#include "base/embedded.h"
#include "base/text.h"
#include "runtime/environment/library_audit.h"
#include "runtime/environment/run_settings.h"
#include "runtime/environment/tool_audit.h"
#include "runtime/witness/attribution.h"
#include "runtime/witness/witness.h"

namespace gpustack {
namespace {

constexpr std::size_t longest_shown_fault = 400;

struct ProbeStep {
  std::string name;
  std::uint64_t launches = 0;
  std::optional<Refusal> fault;
};

/// What python/harness.py recorded.
struct ProbeLog {
  std::vector<ProbeStep> steps;
  /// The step that has begun and not ended.
  std::string current = "start";
  bool ended = false;
  std::string output;
};

ProbeLog parse_probe_log(std::string_view text) {
  ProbeLog log;
  for (const std::string_view line : split(text, '\n')) {
    std::vector<std::string_view> fields = split(line, '\t');
    fields.resize(4);
    const std::string name(fields[1]);
    if (fields[0] == "begin") log.current = name;
    if (fields[0] == "end") log.ended = true;
    if (fields[0] == "pass") log.steps.push_back({name, parse_number(fields[2]).value_or(0)});
    if (fields[0] == "fail") {
      Refusal fault{std::string(fields[2])};
      if (!fields[3].empty()) fault.hints.emplace_back(fields[3]);
      log.steps.push_back({name, 0, std::move(fault)});
    }
  }
  return log;
}

/// The first symptom that shows in `text`, and the line that shows it.
std::pair<const Symptom*, std::string_view> find_symptom(std::string_view text) {
  for (const Symptom& symptom : probe_table().symptoms) {
    for (const std::string& sign : symptom.signs) {
      const std::size_t at = text.find(sign);
      if (at == std::string_view::npos) continue;
      const std::size_t start = text.rfind('\n', at) + 1;
      return {&symptom, trim(text.substr(start, text.find('\n', at) - start))};
    }
  }
  return {};
}

/// Adds the cause and the cure, unless the probe gave them.
Refusal find_cause(const Refusal& fault, std::string_view output) {
  if (!fault.hints.empty()) return fault;
  const std::string message = cut_short(fault.message, longest_shown_fault);
  if (const Symptom* symptom = find_symptom(fault.message).first) {
    return {fmt::format("{} ({})", symptom->cause, message), {symptom->cure}};
  }
  if (const auto [symptom, line] = find_symptom(output); symptom != nullptr) {
    return {fmt::format("{} ({}): {}", symptom->cause, cut_short(line, longest_shown_fault), message),
            {symptom->cure}};
  }
  return {message};
}

Refusal diagnose(const Refusal& fault, const InstalledPackage& package, const Cures& cures,
                 std::string_view output) {
  Refusal diagnosed = find_cause(fault, output);
  for (std::string& cure : diagnosed.hints) cure = cures.fill_in(cure, package.distribution);
  if (diagnosed.hints.empty())
    diagnosed.hints = {cures.check({"--only", report_name(package), "--verbose"}) +
                       " shows all that it printed"};
  return diagnosed;
}

Refusal early_end(const ProcessResult& result, std::chrono::seconds time_limit, std::string_view output) {
  if (result.timed_out) {
    return {fmt::format("it hung, and was stopped after {} s", time_limit.count()),
            {"on a slow file system, allow more with --time-limit"}};
  }
  const std::string how = result.signal != 0 ? fmt::format("it crashed with signal {} ({})", result.signal,
                                                           strsignal(result.signal))
                                             : fmt::format("it exited with status {}", result.status);
  const std::string_view last_line = split(trim(output), '\n').back();
  return {last_line.empty() ? how : fmt::format("{}: {}", how, last_line)};
}

CheckRow work_row(const InstalledPackage& package, const ProbeLog& log, const Cures& cures) {
  CheckRow row{.layer = Layer::frameworks, .name = report_name(package)};
  std::vector<std::string> right;
  std::vector<std::string> causes;
  for (const ProbeStep& step : log.steps) {
    if (!step.fault) {
      right.push_back(step.name);
      continue;
    }
    Refusal fault = diagnose(*step.fault, package, cures, log.output);
    // One fault often fails every step.
    if (contains(causes, fault.message)) continue;
    causes.push_back(fault.message);
    if (step.name != "start") fault.message = step.name + ": " + fault.message;
    row.fail(fault);
  }
  if (row.status == CheckStatus::failed && !is_useless_on_cpu(package))
    row.cures.push_back(cures.allow_cpu(package.distribution.name));
  if (right.empty()) return row;
  const std::string agreement =
      list_in_words(right) + (right.size() == 1 ? " agrees" : " agree") + " with the CPU";
  if (row.status == CheckStatus::failed) {
    row.notes.push_back(agreement);
  } else {
    row.status = CheckStatus::passed;
    row.detail = agreement;
  }
  return row;
}

CheckRow witness_row(const Probe& probe, const ProbeLog& log, const Witness& witness, bool work_passed) {
  CheckRow row{.layer = Layer::witness, .name = probe.name, .launches = 0};
  std::vector<std::string> counts;
  std::vector<std::string> idle;
  for (const ProbeStep& step : log.steps) {
    if (step.fault) continue;
    *row.launches += step.launches;
    counts.push_back(fmt::format("{} {}", step.name, step.launches));
    if (step.launches == 0) idle.push_back(step.name);
  }
  if (!idle.empty()) {
    row.fail({fmt::format("{} launched no kernel ({}), so the work was done on the CPU", list_in_words(idle),
                          witness.evidence()),
              {"look for a CPU build, or for a setting or a patch that moves work to the CPU"}});
  } else if (work_passed) {
    row.status = CheckStatus::passed;
    row.detail =
        fmt::format("{} {}: {}", count_of(*row.launches, "kernel"), witness.evidence(), join(counts, ", "));
  } else {
    row.detail = "its work failed";
  }
  return row;
}

/// Runs python/__main__.py with these arguments.
ProbeLog run_harness(const std::vector<std::string>& arguments, const InstalledPackage& package,
                     const Witness& witness, const ProbeBench& bench) {
  for (const EmbeddedFile& file : runtime_files()) {
    if (file.name.starts_with("probes/python/")) write_file(witness.folder() / file.name, file.content);
  }
  const fs::path scratch = witness.folder() / "scratch";
  fs::create_directory(scratch);
  Process process{.arguments = {bench.environment.python, witness.folder() / "probes/python"},
                  .variables = {{"GPU_STACK_PROBE_FOLDER", scratch}},
                  .time_limit = bench.time_limit};
  append(process.arguments, arguments);
  if (bench.environment.base) process.variables["PYTHONDONTWRITEBYTECODE"] = "1";
  for (const auto& [name, value] : package.probe != nullptr ? package.probe->variables : Probe().variables)
    process.variables[name] = replace_all(value, "{folder}", scratch.string());
  // Its builder looks for ninja on PATH, and its row in the environment says when nvcc takes `gpustack run`.
  if (contains(tools_of(package), "nvcc")) {
    activate(bench.environment, process);
    offer_compiler(bench.environment, process);
  }
  witness.watch(process);
  const ProcessResult result = run_process(process);
  ProbeLog log = parse_probe_log(read_file_if_present(scratch / "results").value_or(""));
  log.output = result.output + result.errors;
  if (!log.ended) log.steps.push_back({log.current, 0, early_end(result, bench.time_limit, log.output)});
  return log;
}

}  // namespace

ProbeRows run_probe(const InstalledPackage& package, const std::vector<fs::path>& cupti,
                    const ProbeBench& bench) {
  const Probe& probe = *package.probe;
  const Witness witness({.cupti = cupti, .counts_by_cupti = !cupti.empty()});
  const ProbeLog log = run_harness({"probe", probe.name}, package, witness, bench);
  ProbeRows rows{.work = work_row(package, log, bench.cures), .output = log.output};
  const bool work_passed = rows.work.status == CheckStatus::passed;
  if (witness.observation().totals.watched == 0 && work_passed) {
    if (!cupti.empty()) return run_probe(package, {}, bench);
    rows.witness =
        untested_probe(probe.name, "this Python did not load the witness", /*is_required=*/true).witness;
  } else {
    rows.witness = witness_row(probe, log, witness, work_passed);
  }
  return rows;
}

ProbeRows try_import(const InstalledPackage& package, const ProbeBench& bench) {
  constexpr const char* advice =
      "it has no probe; `gpustack check -- COMMAND` watches a program that uses it";
  const std::string module = main_module(package, bench.environment);
  if (module.empty()) return untested_probe(package.distribution.name, advice, /*is_required=*/false);
  std::vector<std::string> arguments{"import"};
  if (const InstalledPackage* beneath =
          package.facts.links_torch ? bench.gpu_packages.framework_beneath(package) : nullptr)
    arguments.push_back(beneath->distribution.name);
  arguments.push_back(module);
  const Witness witness({.sees_all = true});
  const ProbeLog log = run_harness(arguments, package, witness, bench);
  ProbeRows rows{.work = work_row(package, log, bench.cures), .output = log.output};
  if (rows.work.status == CheckStatus::failed) return rows;
  rows.work.detail = fmt::format("`import {}` works, and {}", module, advice);
  // Many a package carries on without its GPU half.
  const Observation observation = witness.observation();
  const auto lacked = Attribution(observation, bench.gpu_packages).lacked_libraries(package);
  if (!lacked.empty()) rows.work.fail(lack_of_libraries(package, lacked, bench.gpu_packages, bench.cures));
  return rows;
}

ProbeRows untested_probe(const std::string& name, const std::string& reason, bool is_required) {
  return {{.layer = Layer::frameworks, .name = name, .detail = reason, .is_required = is_required},
          {.layer = Layer::witness, .name = name, .detail = reason, .is_required = is_required}};
}

}  // namespace gpustack
