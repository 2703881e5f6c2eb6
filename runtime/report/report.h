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
  /// Kernels that the witness counted.
  std::optional<std::uint64_t> launches;
  /// Whether leaving it untested keeps the check from passing.
  bool is_required = true;

  /// Makes it a failure, and adds this cause to any that it has.
  void fail(const Refusal& fault);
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
  /// What passing means for the layers that ran, such as "the GPU is used".
  std::string claim;

  /// No row failed, and every required one passed.
  bool passed() const;
  std::string verdict() const;
};

/// For stdout. Its last line is the verdict.
std::string report_text(const CheckReport& report);
Json report_json(const CheckReport& report);

}  // namespace gpustack
