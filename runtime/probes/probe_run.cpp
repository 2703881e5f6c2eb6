#include "runtime/probes/probe_run.h"

#include "base/embedded.h"
#include "base/text.h"
#include "runtime/probes/witness.h"

namespace gpustack {
namespace {

struct ProbeStep {
  std::string name;
  std::uint64_t launches = 0;
  std::optional<Refusal> fault;
};

/// What probes/harness.py recorded.
struct ProbeLog {
  std::vector<ProbeStep> steps;
  /// The step that has begun and not ended.
  std::string current = "start";
  bool ended = false;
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

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 400;
  return text.size() > longest ? std::string(text.substr(0, longest)) + "..." : std::string(text);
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
Refusal diagnose(const Refusal& fault, const Probe& probe, std::string_view output) {
  if (!fault.hints.empty()) return fault;
  if (const Symptom* symptom = find_symptom(fault.message).first) {
    return {fmt::format("{} ({})", symptom->cause, shortened(fault.message)), {symptom->cure}};
  }
  if (const auto [symptom, line] = find_symptom(output); symptom != nullptr) {
    return {fmt::format("{} ({}): {}", symptom->cause, shortened(line), shortened(fault.message)),
            {symptom->cure}};
  }
  return {shortened(fault.message),
          {fmt::format("`gpustack check --only {} --verbose` shows all that it printed", probe.name)}};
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

CheckRow work_row(const Probe& probe, const ProbeLog& log, std::string_view output) {
  CheckRow row{.layer = Layer::frameworks, .name = probe.name};
  std::vector<std::string> right;
  std::vector<std::string> causes;
  for (const ProbeStep& step : log.steps) {
    if (!step.fault) {
      right.push_back(step.name);
      continue;
    }
    Refusal fault = diagnose(*step.fault, probe, output);
    // One fault often fails every step.
    if (contains(causes, fault.message)) continue;
    causes.push_back(fault.message);
    if (step.name != "start") fault.message = step.name + ": " + fault.message;
    row.fail(fault);
  }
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

Process probe_process(const Probe& probe, const PythonEnvironment& environment, const Witness& witness) {
  for (const EmbeddedFile& file : runtime_files()) {
    if (file.name.starts_with("probes/python/")) write_file(witness.folder() / file.name, file.content);
  }
  const fs::path scratch = witness.folder() / "scratch";
  fs::create_directory(scratch);
  Process process{.arguments = {environment.python, witness.folder() / "probes/python", probe.name},
                  .variables = {{"GPU_STACK_PROBE_FOLDER", scratch}}};
  for (const auto& [name, value] : probe.variables) {
    process.variables[name] = replace_all(value, "{folder}", scratch.string());
  }
  witness.watch(process);
  return process;
}

}  // namespace

ProbeRows run_probe(const Probe& probe, const PythonEnvironment& environment, const fs::path& cupti,
                    std::chrono::seconds time_limit) {
  const Witness witness(cupti);
  Process process = probe_process(probe, environment, witness);
  process.time_limit = time_limit;
  const ProcessResult result = run_process(process);
  const std::string output = result.output + result.errors;
  ProbeLog log = parse_probe_log(read_file_if_present(witness.folder() / "scratch/results").value_or(""));
  if (!log.ended) log.steps.push_back({log.current, 0, early_end(result, time_limit, output)});

  ProbeRows rows{.work = work_row(probe, log, output), .output = output};
  const bool work_passed = rows.work.status == CheckStatus::passed;
  if (witness.tally().watched == 0 && work_passed) {
    if (!cupti.empty()) return run_probe(probe, environment, {}, time_limit);
    rows.witness =
        untested_probe(probe.name, "this Python did not load the witness", /*is_required=*/true).witness;
  } else {
    rows.witness = witness_row(probe, log, witness, work_passed);
  }
  return rows;
}

ProbeRows untested_probe(const std::string& name, const std::string& reason, bool is_required) {
  return {{.layer = Layer::frameworks, .name = name, .detail = reason, .is_required = is_required},
          {.layer = Layer::witness, .name = name, .detail = reason, .is_required = is_required}};
}

}  // namespace gpustack
