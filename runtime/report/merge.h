#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace gpustack {

struct MergedReport {
  /// Sorted names of nodes, by what they have in common.
  using NodesBy = std::map<std::string, std::vector<std::string>>;

  std::vector<std::string> nodes;
  std::vector<std::string> failed;
  NodesBy faults;
  /// For each trait on which the nodes differ, its values.
  std::map<std::string, NodesBy> differences;
  /// Nodes that do not have the commonest value of some trait.
  std::vector<std::string> differing;
  /// Files with no report in them, and the shortfall against the nodes expected.
  std::vector<std::string> silences;

  bool passed() const { return failed.empty() && silences.empty(); }
};

/// "-" is stdin. A node may report several times, and then fails if any report does.
MergedReport merge_reports(const std::vector<std::string>& files, std::optional<std::size_t> expected_nodes);

std::string merged_text(const MergedReport& merged);
Json merged_json(const MergedReport& merged);

}  // namespace gpustack
