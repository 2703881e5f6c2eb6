#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/machine/machine.h"

namespace gpustack {

/// What matters of one node's `check --json`.
struct NodeReport {
  std::string host;
  bool passed = false;
  /// Each row that kept it from passing, as "name: detail".
  std::vector<std::string> faults;
  /// What nodes should have in common, such as "driver" and each package, by name.
  std::map<std::string, std::string> traits;
  /// As much as a manifest needs. Nothing for a report that describes no machine.
  std::optional<Machine> machine;
};

/// The reports in a file of up to 64 MiB, in any layout, among whatever else the job printed. What looks like
/// part of one and cannot be read is an Error.
std::vector<NodeReport> parse_node_reports(std::string_view text, std::string_view file);
/// "-" is stdin.
std::vector<NodeReport> read_node_reports(const std::string& file);

}  // namespace gpustack
