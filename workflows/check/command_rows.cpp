#include "workflows/check/command_rows.h"

#include <cstring>

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "runtime/environment/library_audit.h"
#include "runtime/environment/torch_audit.h"
#include "specs/name.h"
#include "workflows/check/check_probes.h"

namespace gpustack {
namespace {

// An honest small job keeps the GPU busy for a thousandth of its CPU time, and one that fell back for a
// millionth. So does a one-liner, whose time goes to imports, but that ends soon after its last kernel.
constexpr double idle_share_of_all = 1e-4;
constexpr double long_cpu_seconds = 60;
constexpr double idle_share_of_tail = 1e-3;
constexpr double long_tail_seconds = 4;
constexpr double seconds_to_shut_down = 1;

std::string time_in_words(double seconds) {
  if (seconds < 1e-4) return "under 0.1 ms";
  if (seconds < 1) return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.01 ? 1 : 0);
  return fmt::format("{:.{}f} s", seconds, seconds < 100 ? 1 : 0);
}

std::string percent_in_words(double percent) {
  return percent < 0.01 ? "under 0.01%" : fmt::format("{:.{}f}%", percent, percent < 1 ? 2 : 1);
}

CheckRow command_row(const CommandRun& run) {
  const WitnessTotals& totals = run.observation.totals;
  const std::string kernels = count_of(totals.launches, "kernel");
  CheckRow row{.layer = Layer::witness, .name = "command", .launches = totals.launches};
  if (run.result.signal != 0) {
    row.fail({fmt::format("the command failed: it was ended by signal {} ({}) after {}", run.result.signal,
                          strsignal(run.result.signal), kernels)});
  } else if (run.result.status != 0) {
    row.fail(
        {fmt::format("the command failed: it exited with status {} after {}", run.result.status, kernels)});
  } else if (totals.launches > 0) {
    row.status = CheckStatus::passed;
    row.detail = kernels + " " + run.evidence;
  } else if (totals.timed_kernels > 0) {
    row.status = CheckStatus::passed;
    row.detail = fmt::format("CUPTI saw {} run, and none was {}", count_of(totals.timed_kernels, "kernel"),
                             run.evidence);
    row.notes.emplace_back("`--witness cupti` tells whose they are");
  } else if (run.machine.driver_fault) {
    row.fail(
        {"it launched no kernel; " + run.machine.driver_fault->message, run.machine.driver_fault->hints});
  } else if (run.demands.counts_by_cupti && totals.watched == 0 && totals.cupti_faults > 0) {
    row.detail = "CUPTI would not count its kernels";
    row.cures.emplace_back("run it again with `--witness driver`");
  } else {
    row.fail({fmt::format("it launched no kernel ({})", run.evidence)});
  }
  if (totals.graph_launches > 0) {
    row.notes.push_back(fmt::format(
        "each of {} counts as one{}", count_of(totals.graph_launches, "graph replay"),
        run.usage.kernels_run ? fmt::format("; {} ran in all", count_of(*run.usage.kernels_run, "kernel"))
                              : ""));
  }
  if (totals.captured_launches > 0)
    row.notes.push_back(count_of(totals.captured_launches, "other kernel") + " only went into a graph");
  if (totals.refused_launches > 0) {
    row.notes.push_back(fmt::format("the driver refused {}, the last with error {}",
                                    count_of(totals.refused_launches, "kernel"), totals.last_refusal));
  }
  if (totals.lost_names > 0)
    row.notes.emplace_back(
        "it used more files than the witness has room for, so the rows below may lack some");
  return row;
}

constexpr const char* only_loaded = "it was loaded, and launched nothing";

class PackageJudge {
 public:
  explicit PackageJudge(const CommandRun& run)
      : run_(run), torch_(run.gpu_packages, run.expectations.cures) {}

  CheckRow row_of(const GpuUsage::Launcher& launcher) {
    CheckRow row{.layer = Layer::witness,
                 .name = launcher.name,
                 .status = CheckStatus::passed,
                 .detail = count_of(launcher.launches, "kernel"),
                 .launches = launcher.launches,
                 .is_required = false};
    if (launcher.launches > 0) return row;
    row.status = CheckStatus::not_tested;
    // A command that failed may not have got as far as its work.
    for (const std::string& name :
         run_.result.status == 0 ? launcher.distributions : std::vector<std::string>())
      judge_idle(*run_.gpu_packages.find(name), row);
    if (row.status != CheckStatus::failed && !passes_through_others(row)) row.notes.emplace_back(only_loaded);
    return row;
  }

  void require(const std::string& name, std::vector<CheckRow>& rows) const {
    const auto found = std::ranges::find_if(rows, [&](const CheckRow& row) {
      const GpuUsage::Launcher* launcher = find_by(run_.usage.launchers, &GpuUsage::Launcher::name, row.name);
      return launcher != nullptr &&
             (normalize_name(row.name) == name ||
              std::ranges::any_of(launcher->distributions,
                                  [&](const std::string& one) { return is_selected(one, {name}); }));
    });
    CheckRow& row = found != rows.end()
                        ? *found
                        : rows.emplace_back(CheckRow{.layer = Layer::witness, .name = name, .launches = 0});
    row.is_required = true;
    if (row.status != CheckStatus::not_tested || passes_through_others(row)) return;
    std::erase(row.notes, only_loaded);
    const auto installed = transformed(run_.environment.distributions, &Distribution::name);
    if (std::ranges::any_of(installed, [&](const std::string& one) { return is_selected(one, {name}); })) {
      row.fail({"it is required, and launched no kernel"});
      const auto* torch = find_by(run_.usage.launchers, &GpuUsage::Launcher::name, torch_name());
      const InstalledPackage* package = run_.gpu_packages.find(name);
      if (torch != nullptr && torch->launches > 0 &&
          (package == nullptr || run_.gpu_packages.framework_beneath(*package) != nullptr))
        row.notes.emplace_back("what it has torch launch, as under torch.compile, counts for torch");
    } else {
      row.fail({"it is required, and the command had no package of this name",
                {did_you_mean(name, installed, "--require takes the name of a package, or of a row here")}});
    }
  }

 private:
  /// Passes the row of a package whose launches all go through another, as cuml's do through libcuml.
  bool passes_through_others(CheckRow& row) const {
    std::uint64_t count = 0;
    std::vector<std::string> launchers;
    for (const Observation::Launches& launches : run_.observation.launches) {
      const auto is_named = [&](const InstalledPackage* caller) {
        return is_selected(caller->distribution.name, {row.name});
      };
      if (std::ranges::none_of(run_.attribution.callers_of(launches), is_named)) continue;
      count += launches.count;
      launchers.push_back(run_.attribution.launcher_of(launches).name);
    }
    if (count == 0) return false;
    sort_unique(launchers);
    row.status = CheckStatus::passed;
    row.detail = fmt::format("{}, through {}", count_of(count, "kernel"), list_in_words(launchers));
    return true;
  }

  void judge_idle(const InstalledPackage& package, CheckRow& row) {
    const Expectations& expectations = run_.expectations;
    const std::string& name = package.distribution.name;
    if (expectations.allow_cpu.covers(name) || is_allowed_on_cpu(package, run_.gpu_packages, expectations))
      return;
    std::optional<Refusal> fault = cpu_build_fault(package, run_.gpu_packages, expectations);
    if (fault) return row.fail(*fault);
    if (const auto lacked = run_.attribution.lacked_libraries(package);
        !lacked.empty() && !run_.machine.driver_fault) {
      fault = lack_of_libraries(package, lacked, run_.gpu_packages, expectations.cures);
    } else if (!expectations.assume_fit.covers(name)) {
      fault = torch_.judge_symbols(package);
    }
    if (fault) {
      fault->hints.push_back(expectations.cures.allow_cpu(name));
      return row.fail(*fault);
    }
    // What the files say may be why it launched nothing, or the program may have had no use for it.
    if (!audit_) audit_ = audit_environment(run_.environment, run_.gpu_packages, expectations);
    const CheckRow* audited = find_by(*audit_, &CheckRow::name, name);
    if (audited != nullptr && audited->status == CheckStatus::failed)
      row.notes.push_back(replace_all(audited->detail, "\n", "; "));
  }

  const CommandRun& run_;
  TorchAudit torch_;
  std::optional<std::vector<CheckRow>> audit_;
};

CheckRow used_gpu_row(const GpuUsage::Device& gpu, const CommandRun& run) {
  CheckRow row{.layer = Layer::witness,
               .name = gpu.index ? fmt::format("gpu {}", *gpu.index)
                                 : "gpu " + (gpu.uuid.empty() ? "?" : gpu.uuid.substr(0, 8)),
               .status = CheckStatus::passed,
               .detail = count_of(gpu.launches, "kernel"),
               .launches = gpu.launches};
  if (gpu.index) row.detail = run.machine.gpus[*gpu.index].name + ": " + row.detail;
  if (gpu.busy_seconds && run.usage.gpus.size() > 1)
    row.detail += ", busy for " + time_in_words(*gpu.busy_seconds);
  return row;
}

std::vector<CheckRow> used_gpu_rows(const CommandRun& run) {
  std::vector<CheckRow> rows =
      transformed(run.usage.gpus, [&](const auto& gpu) { return used_gpu_row(gpu, run); });
  std::vector<std::string> unused;
  for (std::size_t index = 0; index < run.machine.gpus.size(); ++index) {
    if (find_by(run.usage.gpus, &GpuUsage::Device::index, index) == nullptr)
      unused.push_back(std::to_string(index));
  }
  if (!rows.empty() && !unused.empty())
    rows.back().notes.push_back("nothing ran on gpu " + list_in_words(unused, "or"));
  return rows;
}

/// Why some kernels, or all, were not timed.
Refusal lack_of_timing(const CommandRun& run) {
  const WitnessTotals& totals = run.observation.totals;
  if (run.avoids_cupti) return {"only the driver's functions were watched", {"leave out `--witness driver`"}};
  if (totals.profilers > 0)
    return {"the program took CUPTI for its own profiler", {"turn that profiler off"}};
  if (totals.cupti_faults > 0) {
    const int cuda = std::min(run.machine.driver_cuda.value_or(default_cuda()), default_cuda()).major;
    const auto wheel = library_provider(fmt::format("libcupti.so.{}", cuda), cuda);
    Refusal lack{"there is no CUPTI that works here, so only the driver's functions were watched"};
    if (wheel) lack.hints = {"run " + run.expectations.cures.pip("install", {wheel->to_string()})};
    return lack;
  }
  if (totals.open_timings > 0)
    return {"a process was killed before CUPTI had its kernels' times",
            {"let the program's workers end by themselves"}};
  return {
      "CUPTI saw no end of them, as when a kernel faults, a graph only copies, or CUPTI is older than the "
      "GPU"};
}

bool was_all_but_idle(const CommandRun& run) {
  const GpuUsage& usage = run.usage;
  if (usage.timing < GpuUsage::Timing::sampled) return false;
  // What came after the last kernel: in its own process, or in later ones if the CPU was busy throughout.
  double tail = static_cast<double>(run.observation.totals.cpu_nanoseconds_after) / 1e9;
  if (usage.cpu_seconds > usage.wall_seconds * 3 / 4)
    tail = std::max(tail, run.seconds_after_launchers - seconds_to_shut_down);
  return (tail >= long_tail_seconds && usage.busy_seconds() < idle_share_of_tail * tail) ||
         (usage.cpu_seconds >= long_cpu_seconds &&
          usage.busy_seconds() < idle_share_of_all * usage.cpu_seconds);
}

CheckRow time_row(const CommandRun& run) {
  const GpuUsage& usage = run.usage;
  const bool is_demanded = run.result.status == 0 && run.demands.least_busy_percent;
  const double least = is_demanded ? *run.demands.least_busy_percent : 0;
  const std::string wall = time_in_words(usage.wall_seconds);
  const std::string cpu = time_in_words(usage.cpu_seconds);
  CheckRow row{.layer = Layer::witness, .name = "busy", .is_required = is_demanded};
  const auto percent = usage.busy_percent();
  if (!percent) {
    const Refusal lack = lack_of_timing(run);
    row.detail = fmt::format("{} of CPU time in {}; the GPU's is not known: {}", cpu, wall, lack.message);
    if (is_demanded) row.cures = lack.hints;
    if (lack.hints.empty() && run.result.status == 0) row.warn({"no kernel is known to have run to its end"});
    return row;
  }
  const bool is_partial = usage.timing == GpuUsage::Timing::partial;
  row.status = CheckStatus::passed;
  row.detail = fmt::format("the {}GPU for {}{} of {} ({}), beside {} of CPU time",
                           usage.gpus.size() > 1 ? "busiest " : "",
                           usage.timing == GpuUsage::Timing::sampled ? "about " : "",
                           time_in_words(*usage.busy_seconds()), wall, percent_in_words(*percent), cpu);
  if (is_partial) row.notes.push_back("not every kernel was timed: " + lack_of_timing(run).message);
  if (percent < least && is_partial) {
    row.status = CheckStatus::not_tested;
    row.cures = lack_of_timing(run).hints;
  } else if (percent < least) {
    row.fail({fmt::format("{}, where --min-busy asks for {}%", row.detail, least)});
  } else if (!is_demanded && run.result.status == 0 && was_all_but_idle(run)) {
    row.warn({"the GPU was all but idle beside a busy CPU, so the work may have stayed there"});
  }
  return row;
}

}  // namespace

std::vector<CheckRow> command_rows(const CommandRun& run) {
  std::vector<CheckRow> rows{command_row(run)};
  PackageJudge judge(run);
  for (const GpuUsage::Launcher& launcher : run.usage.launchers) rows.push_back(judge.row_of(launcher));
  if (run.result.status == 0) {
    for (const std::string& name : run.demands.required) judge.require(name, rows);
    const auto has_cure = [](const CheckRow& row) { return !row.cures.empty(); };
    if (rows.front().status == CheckStatus::failed && std::ranges::none_of(rows, has_cure)) {
      rows.front().cures = {
          run.expectations.cures.check({}) +
          " says whether its frameworks can use the GPU; if they can, it never asked them to"};
    }
  }
  append(rows, used_gpu_rows(run));
  if (!run.usage.gpus.empty()) rows.push_back(time_row(run));
  return rows;
}

}  // namespace gpustack
