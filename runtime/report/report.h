#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "runtime/machine/machine.h"

namespace gpustack {

enum class Layer { machine, environment, frameworks, witness };
enum class CheckStatus { passed, failed, not_tested };
std::string to_string(CheckStatus status);

struct CheckRow {
  Layer layer = Layer::machine;
  /// "driver", "gpu 0", or a package's name.
  std::string name;
  CheckStatus status = CheckStatus::not_tested;
  /// What was seen. For a failure, its cause.
  std::string detail;
  std::vector<std::string> cures;
  /// Worth knowing, and no fault.
  std::vector<std::string> notes;
  /// Likely faults, which do not fail it.
  std::vector<std::string> warnings;
  /// Kernels that the witness counted.
  std::optional<std::uint64_t> launches;
  /// Of a package in the environment: where Python imports it from.
  std::string folder;
  /// Whether leaving it untested keeps the check from passing.
  bool is_required = true;

  /// Makes it a failure, and adds this cause to any that it has.
  void fail(const Refusal& fault);
  void warn(const Refusal& doubt);
};

/// What a command and its children did with the GPUs.
struct GpuUsage {
  struct Launcher {
    /// A package, by its probe's name if it has one, or else a file that belongs to no package.
    std::string name;
    std::vector<std::string> distributions;
    std::uint64_t launches = 0;
  };
  struct Device {
    /// Among the machine's GPUs. Nothing for one that only the command could see.
    std::optional<std::size_t> index;
    std::string uuid;
    std::uint64_t launches = 0;
    std::optional<double> busy_seconds;
  };
  /// How busy time is known: not at all, for some kernels only, from samples, or for every kernel.
  enum class Timing { none, partial, sampled, whole };

  /// The busiest first. A GPU package that was only loaded is there too.
  std::vector<Launcher> launchers;
  std::vector<Device> gpus;
  std::uint64_t launches = 0;
  std::uint64_t captured_launches = 0;
  /// Those in graphs too.
  std::optional<std::uint64_t> kernels_run;
  Timing timing = Timing::none;
  double wall_seconds = 0;
  double cpu_seconds = 0;

  /// Of the busiest GPU.
  std::optional<double> busy_seconds() const;
  std::optional<double> busy_percent() const;
};

struct CheckReport {
  Machine machine;
  /// Empty when no environment was looked at.
  std::string python;
  std::string python_version;
  /// The lock's target, or empty.
  std::string target;
  /// The names and versions of the GPU packages and NVIDIA's libraries.
  std::vector<std::pair<std::string, std::string>> packages;
  std::vector<CheckRow> rows;
  /// Only for a command.
  std::optional<GpuUsage> usage;
  /// What passing means for the layers that ran, such as "the GPU is used".
  std::string claim;

  /// No row failed, and every required one passed.
  bool passed() const;
  std::string verdict() const;
};

std::string report_rows_text(const CheckReport& report);
/// For stdout. Its last line is the verdict.
std::string report_text(const CheckReport& report);
Json report_json(const CheckReport& report);

}  // namespace gpustack
