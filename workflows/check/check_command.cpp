#include <csignal>

#include "base/quoting.h"
#include "base/text.h"
#include "runtime/environment/run_settings.h"
#include "runtime/probes/witness.h"
#include "workflows/check/check.h"

namespace gpustack {
namespace {

CheckRow command_row(const Witness& witness, const Machine& machine, int status) {
  const WitnessTally tally = witness.tally();
  CheckRow row{.layer = Layer::witness, .name = "command", .launches = tally.launches};
  if (tally.launches > 0) {
    row.status = CheckStatus::passed;
    row.detail = count_of(tally.launches, "kernel") + " " + witness.evidence();
  } else if (machine.driver_fault) {
    row.fail({"it launched no kernel; " + machine.driver_fault->message, machine.driver_fault->hints});
  } else if (tally.cupti_faults > 0) {
    row.detail = "CUPTI would not count its kernels";
    row.cures.emplace_back("run it again with `--witness driver`");
  } else {
    row.fail({fmt::format("it launched no kernel ({})", witness.evidence()),
              {"`gpustack check` says whether its frameworks can use the GPU; if they can, it never asked "
               "them to"}});
  }
  if (tally.refused_launches > 0) {
    row.notes.push_back(fmt::format("the driver refused {}, the last with error {}",
                                    count_of(tally.refused_launches, "kernel"), tally.last_refusal));
  }
  if (status != 0)
    row.fail({fmt::format("it exited with status {} after {}", status, count_of(tally.launches, "kernel"))});
  return row;
}

/// Ctrl-C reaches the command too. If it ended us, the command would be killed before it could save its work.
int run_through_interrupts(const Process& process) {
  // Unlike SIG_IGN, a handler is not inherited.
  const auto before = std::signal(SIGINT, [](int) {});
  if (before == SIG_IGN) std::signal(SIGINT, SIG_IGN);
  const int status = run_process(process).status;
  std::signal(SIGINT, before);
  return status;
}

}  // namespace

WatchedCommand watch_kernels(const std::vector<std::string>& command, const PythonEnvironment* environment,
                             bool uses_cupti) {
  Process process{.arguments = command, .shares_terminal = true};
  fs::path cupti;
  if (environment != nullptr) {
    activate(*environment, process);
    if (uses_cupti) cupti = find_cupti(wheel_libraries(*environment), std::nullopt);
  }
  const Witness witness(cupti);
  witness.watch(process);
  const int status = run_through_interrupts(process);

  CheckReport report{.machine = detect_machine(),
                     .claim = fmt::format("`{}` used the GPU", shell_words(command))};
  report.rows.push_back(command_row(witness, report.machine, status));
  return {std::move(report), status};
}

}  // namespace gpustack
