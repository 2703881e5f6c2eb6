#include "workflows/init/new_target.h"

#include "base/text.h"
#include "platforms/target.h"
#include "runtime/report/node_report.h"

namespace gpustack {
namespace {

/// The reports of a job's nodes make one machine, with the oldest driver and glibc among them.
std::variant<Machine, Refusal> machine_in_reports(const std::string& file) {
  const std::string shown = file == "-" ? "the standard input" : file;
  const std::vector<NodeReport> reports = read_node_reports(file);
  if (reports.empty()) {
    throw Error(fmt::format("there is no report of `gpustack check --json` in {}", shown),
                {"make one on the GPU machine, with `gpustack check --json > machine.json`"});
  }
  std::optional<Machine> oldest;
  std::vector<std::string> kinds;
  for (const NodeReport& report : reports) {
    if (!report.machine || report.machine->gpus.empty()) continue;
    const Machine& machine = *report.machine;
    kinds.push_back(fmt::format("{} ({})", hardware_of(machine, machine.gpus.front()).name, machine.cpu));
    if (!oldest) oldest = machine;
    if (Version::parse(machine.driver) < Version::parse(oldest->driver)) oldest->driver = machine.driver;
    oldest->driver_cuda = std::min(oldest->driver_cuda, machine.driver_cuda);
    oldest->glibc = std::min(oldest->glibc, machine.glibc);
    if (machine.page_size != oldest->page_size) oldest->kernel_release.clear();
  }
  if (!oldest) {
    return Refusal{fmt::format("the report in {} shows no GPU", shown),
                   {"make it on a GPU node, as with `srun --gpus 1 gpustack check --json`",
                    "or name the machine, as in `gpustack init --hardware gh200`"}};
  }
  sort_unique(kinds);
  if (kinds.size() > 1) {
    throw Error(fmt::format("the reports in {} are of different machines: {}", shown, list_in_words(kinds)),
                {"give `init` the reports of one kind, and `init --add` those of the next"});
  }
  return *oldest;
}

NewTarget target_of_machine(const Machine& machine, const MachineFlags& flags, bool has_base) {
  const Hardware hardware = hardware_of(machine, machine.gpus.front());
  // It throws, with the reason.
  if (!hardware.unsupported.empty()) supported_hardware(hardware.name);
  // Tegra and WSL number their drivers in other ways, and then only the CUDA that it offers tells.
  NewTarget target{hardware.name, manifest_settings(hardware, machine.is_tegra ? "" : machine.driver),
                   machine};
  if (has_base) return target;
  if (target.settings.back().first != "driver" && machine.driver_cuda && !flags.driver)
    target.settings.emplace_back("cuda", machine.driver_cuda->to_string());
  if (machine.glibc && *machine.glibc != hardware.glibc)
    target.settings.emplace_back("glibc", machine.glibc->to_string());
  return target;
}

std::vector<NewTarget> targets_of_hardware(const std::vector<std::string>& given) {
  std::vector<NewTarget> targets;
  for (const std::string& list : given) {
    for (const std::string_view word : split(list, ',')) {
      const std::string name = supported_hardware(word).name;
      if (find_by(targets, &NewTarget::name, name) == nullptr)
        targets.push_back({name, {{"hardware", name}}});
    }
  }
  return targets;
}

}  // namespace

TargetSettings MachineFlags::settings() const {
  TargetSettings given;
  for (const auto& [key, value] :
       {std::pair("driver", &driver), std::pair("glibc", &glibc), std::pair("cuda", &cuda),
        std::pair("python", &python), std::pair("marker", &marker)}) {
    if (*value) given.emplace_back(key, **value);
  }
  return given;
}

std::variant<std::vector<NewTarget>, Refusal> describe_targets(const MachineFlags& flags,
                                                               const std::optional<std::string>& name,
                                                               bool has_base) {
  std::vector<NewTarget> targets = targets_of_hardware(flags.hardware);
  if (flags.report) {
    if (!targets.empty()) throw Error("--from and --hardware both name the machine: give one");
    const auto reported = machine_in_reports(*flags.report);
    if (const auto* refusal = std::get_if<Refusal>(&reported)) return *refusal;
    targets = {target_of_machine(std::get<Machine>(reported), flags, has_base)};
  } else if (targets.empty()) {
    const Machine machine = detect_machine();
    if (machine.driver_fault) {
      return Refusal{machine.driver_fault->message,
                     {"name the machine that the project runs on, as in `gpustack init --hardware gb10`",
                      "or give --from the output of `gpustack check --json` on that machine"}};
    }
    targets = {target_of_machine(machine, flags, has_base)};
  }
  if (targets.size() > 1 && (name || flags.marker)) {
    throw Error(fmt::format("{} is for one machine", name ? "--target" : "--marker"),
                {"name the first, and then each other one with `gpustack init --add`"});
  }
  for (NewTarget& target : targets) {
    target.name = name.value_or(target.name);
    for (const auto& given : flags.settings()) {
      std::erase_if(target.settings, [&](const auto& own) { return own.first == given.first; });
      target.settings.push_back(given);
    }
  }
  return targets;
}

}  // namespace gpustack
