#include "runtime/machine/machine.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.h"
#include "runtime/machine/cuda_driver.h"
#include "runtime/machine/isolated.h"
#include "system/files.h"
#include "system/host.h"

namespace gpustack {
namespace {

// Without the persistence daemon, a node with eight GPUs takes many seconds to start them.
constexpr std::chrono::seconds driver_time_limit{60};

// Values of CUresult.
constexpr int result_out_of_memory = 2;
constexpr int result_stub_library = 34;
constexpr int result_insufficient_driver = 35;
constexpr int result_needs_newer_driver = 36;
constexpr int result_device_unavailable = 46;
constexpr int result_no_device = 100;
constexpr int result_invalid_device = 101;
constexpr int result_no_ptx_compiler = 221;
constexpr int result_ptx_compiler_disabled = 223;
constexpr int result_system_not_ready = 802;
constexpr int result_driver_mismatch = 803;
constexpr int result_compatibility_unsupported = 804;

constexpr const char* kernel_log_cure = "see what `nvidia-smi` and `dmesg | grep NVRM` say";

std::string node_name() { return environment_variable("SLURMD_NODENAME").value_or(this_host().name); }

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string kernel_module_version() {
  const char* const path = "/sys/module/nvidia/version";
  return access(path, R_OK) == 0 ? std::string(trim(read_file(path))) : "";
}

/// The library's own version, as a compatibility package makes it newer than the kernel module.
std::string driver_version(const fs::path& library) {
  std::error_code ignored;
  const std::string name = fs::canonical(library, ignored).filename();
  const std::string version = name.starts_with("libcuda.so.") ? name.substr(11) : "";
  return parse_number(split(version, '.').front()).value_or(0) >= 100 ? version : kernel_module_version();
}

std::string describe_call(const DriverCall& call) {
  const std::string name = call.result_name.data();
  return fmt::format("{} returned {}{}", call.function.data(), call.result,
                     name.empty() ? "" : " (" + name + ")");
}

std::string describe_ending(Ending ending, const DriverCall& call) {
  return fmt::format("the driver {} in {}", ending == Ending::hung ? "hung" : "crashed",
                     call.function.data());
}

using DriverFault = std::pair<DriverState, Refusal>;

DriverFault missing_driver(const std::string& load_error) {
  if (!load_error.starts_with("libcuda.so.1: cannot open")) {
    return {DriverState::broken,
            {"the NVIDIA driver's library does not load: " + load_error, {"reinstall the NVIDIA driver"}}};
  }
  return {
      DriverState::missing,
      {"no GPU: there is no NVIDIA driver (libcuda.so.1 was not found)",
       {is_present("/proc/driver/nvidia")
            ? "the kernel has the driver; start a container with `--gpus all` or `--nv` to get its library"
            : "run this on a machine with a GPU, or install the NVIDIA driver"}}};
}

bool has_devices_when_unhidden() {
  DriverAnswers answers;
  run_isolated(answers, driver_time_limit, [](DriverAnswers& shared) {
    unsetenv("CUDA_VISIBLE_DEVICES");
    ask_driver(shared, false);
  });
  return answers.device_count > 0;
}

DriverFault absent_devices() {
  // An empty value is what hides them, so environment_variable() will not do.
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool is_hidden = visible != nullptr && has_devices_when_unhidden();
  const bool is_job = environment_variable("SLURM_JOB_ID").has_value();
  const bool was_given_gpus = environment_variable("SLURM_JOB_GPUS") ||
                              environment_variable("SLURM_STEP_GPUS") ||
                              environment_variable("SLURM_GPUS_ON_NODE").value_or("0") != "0";
  if (is_hidden) {
    // In a job, the variable is what keeps it off the GPUs of other jobs.
    return {
        DriverState::hidden,
        {fmt::format("no GPU is visible: CUDA_VISIBLE_DEVICES=\"{}\" hides them", visible),
         {!is_job          ? "unset CUDA_VISIBLE_DEVICES, or name a GPU that `nvidia-smi -L` lists"
          : was_given_gpus ? "leave CUDA_VISIBLE_DEVICES as Slurm sets it"
                           : "ask Slurm for a GPU with `--gpus-per-node=1`, and let it set the variable"}}};
  }
  if (is_job && was_given_gpus) {
    return {DriverState::no_device,
            {"no GPU: Slurm gave this job GPUs, and the driver finds no device",
             {"keep the job off this node with `--exclude=" + node_name() + "`; a container needs `--nv`",
              kernel_log_cure}}};
  }
  if (is_job) {
    return {DriverState::hidden,
            {"no GPU is visible: this Slurm job was given none", {"ask for one with `--gpus-per-node=1`"}}};
  }
  return {DriverState::no_device,
          {"no GPU: the NVIDIA driver is installed, and finds no device",
           {"run this on a machine with a GPU; a container needs `--gpus all`", kernel_log_cure}}};
}

DriverFault start_fault(const DriverCall& call, const Machine& machine) {
  const std::string library = machine.driver_library;
  if (call.result == result_stub_library || machine.driver_library.parent_path().filename() == "stubs") {
    return {DriverState::stub,
            {fmt::format("no GPU: {} is the toolkit's stub for linking, not a driver", library),
             {fmt::format("take {} off LD_LIBRARY_PATH, or remove that libcuda.so.1",
                          machine.driver_library.parent_path().string())}}};
  }
  switch (call.result) {
    case 0:
    case result_no_device:
      return absent_devices();
    case result_invalid_device:
      if (environment_variable("CUDA_VISIBLE_DEVICES")) return absent_devices();
      break;
    case result_insufficient_driver:
    case result_needs_newer_driver:
    case driver_lacks_function:
      return {DriverState::too_old,
              {"the NVIDIA driver is too old: " + describe_call(call), {"upgrade the NVIDIA driver"}}};
    case result_driver_mismatch:
    case result_compatibility_unsupported:
      return {DriverState::mismatched,
              {fmt::format("{} does not match the kernel's NVIDIA module: {}", library, describe_call(call)),
               {"reboot if the driver was just upgraded; take any `compat` folder off LD_LIBRARY_PATH"}}};
    case result_system_not_ready:
      return {DriverState::broken,
              {"the GPUs are not ready: " + describe_call(call), {"start the nvidia-fabricmanager service"}}};
    default:
      break;
  }
  return {DriverState::broken,
          {"the NVIDIA driver does not start: " + describe_call(call), {kernel_log_cure}}};
}

Refusal launch_fault(const DeviceAnswers& device, Ending ending) {
  if (!device.launch_ended) return {describe_ending(ending, device.launch), {kernel_log_cure}};
  const std::string call = describe_call(device.launch);
  switch (device.launch.result) {
    case 0:
      return {"a kernel ran and gave a wrong result", {kernel_log_cure}};
    case result_out_of_memory:
      return {"its memory is full: " + call, {"see in `nvidia-smi` what holds it"}};
    case result_device_unavailable:
      return {"it takes no further process: " + call, {"see its compute mode and its users in `nvidia-smi`"}};
    case result_no_ptx_compiler:
      return {"the driver's PTX compiler is missing: " + call,
              {"install the driver's libnvidia-ptxjitcompiler.so.1, or mount it into the container"}};
    case result_ptx_compiler_disabled:
      return {"the driver's PTX compiler is turned off: " + call,
              {"unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT"}};
    default:
      return {"no kernel runs on it: " + call, {kernel_log_cure}};
  }
}

Machine describe_host() {
  const Host host = this_host();
  return {.host = node_name(),
          .cpu = host.cpu,
          .kernel_release = host.kernel_release,
          .kernel_version = host.kernel_version,
          .glibc = MajorMinor::parse(host.glibc),
          .page_size = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)),
          .is_tegra = is_present("/etc/nv_tegra_release")};
}

}  // namespace

std::string to_string(DriverState state) {
  constexpr std::array names{"working", "missing", "stub",       "no-device",
                             "hidden",  "too-old", "mismatched", "broken"};
  return names.at(static_cast<std::size_t>(state));
}

Machine detect_machine(TestKernel kernel) {
  const bool launches = kernel == TestKernel::launched;
  DriverAnswers answers;
  const Ending ending =
      run_isolated(answers, driver_time_limit, [&](DriverAnswers& shared) { ask_driver(shared, launches); });

  Machine machine = describe_host();
  machine.driver_library = answers.library.data();
  machine.driver = driver_version(machine.driver_library);
  if (answers.version > 0)
    machine.driver_cuda = MajorMinor{answers.version / 1000, answers.version % 1000 / 10};
  for (int index = 0; index < answers.device_count; ++index) {
    const DeviceAnswers& device = answers.devices[index];
    Gpu gpu{.name = device.name.data(),
            .uuid = fmt::format("{:02x}", fmt::join(device.uuid, "")),
            .capability = {device.major, device.minor},
            .memory = device.memory,
            .unified_memory = device.integrated != 0 || device.uses_host_page_tables != 0,
            .is_exclusive = device.compute_mode != 0,
            .free_memory = device.free_memory,
            .launched = device.result_is_right};
    if (launches && !gpu.launched) gpu.launch_fault = launch_fault(device, ending);
    machine.gpus.push_back(std::move(gpu));
  }

  if (!machine.gpus.empty()) {
    machine.driver_state = DriverState::working;
  } else if (ending != Ending::finished) {
    machine.driver_state = DriverState::broken;
    machine.driver_fault = Refusal{describe_ending(ending, answers.start), {kernel_log_cure}};
  } else {
    std::tie(machine.driver_state, machine.driver_fault) = answers.load_error[0] != 0
                                                               ? missing_driver(answers.load_error.data())
                                                               : start_fault(answers.start, machine);
  }
  return machine;
}

MarkerEnvironment marker_environment_here(const Machine& machine, const Platform& platform) {
  MarkerEnvironment environment = platform.marker_environment();
  environment["platform_machine"] = machine.cpu;
  environment["platform_release"] = machine.kernel_release;
  environment["platform_version"] = machine.kernel_version;
  return environment;
}

Hardware hardware_of(const Machine& machine, const Gpu& gpu) {
  std::optional<Hardware> listed = find_hardware(gpu.name);
  if (!listed || listed->capability != gpu.capability) return unlisted_hardware(machine.cpu, gpu.capability);
  listed->cpu = machine.cpu;
  return *listed;
}

}  // namespace gpustack
