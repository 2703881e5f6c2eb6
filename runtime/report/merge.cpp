#include "runtime/report/merge.h"

#include "base/error.h"
#include "base/text.h"
#include "runtime/report/node_report.h"

namespace gpustack {
namespace {

void find_differences(const std::vector<NodeReport>& reports, MergedReport& merged) {
  std::map<std::string, MergedReport::NodesBy> values;
  for (const NodeReport& report : reports) {
    for (const auto& trait : report.traits) values[trait.first];
  }
  for (auto& [trait, nodes_by_value] : values) {
    for (const NodeReport& report : reports) {
      const auto value = report.traits.find(trait);
      nodes_by_value[value != report.traits.end() ? value->second : "none"].push_back(report.host);
    }
    if (nodes_by_value.size() == 1) continue;
    std::vector<std::size_t> sizes;
    for (auto& entry : nodes_by_value) {
      sort_unique(entry.second);
      sizes.push_back(entry.second.size());
    }
    std::sort(sizes.rbegin(), sizes.rend());
    // In a tie no value is the usual one, so every node differs.
    for (const auto& [value, nodes] : nodes_by_value) {
      if (nodes.size() <= sizes[1]) append(merged.differing, nodes);
    }
    merged.differences[trait] = nodes_by_value;
  }
  sort_unique(merged.differing);
}

std::string merged_verdict(const MergedReport& merged) {
  std::string verdict = fmt::format("{} of {} passed.", merged.nodes.size() - merged.failed.size(),
                                    count_of(merged.nodes.size(), "node"));
  if (!merged.failed.empty()) verdict += fmt::format(" Failed: {}.", join(merged.failed, ","));
  if (!merged.differing.empty()) verdict += fmt::format(" Different: {}.", join(merged.differing, ","));
  return merged.silences.empty() ? verdict : verdict + " Some reports are missing.";
}

Json nodes_json(const MergedReport::NodesBy& groups, const char* key) {
  std::vector<Json> items;
  for (const auto& [shared, nodes] : groups) items.push_back(Json::object({{key, shared}, {"nodes", nodes}}));
  return items;
}

}  // namespace

MergedReport merge_reports(const std::vector<std::string>& files, std::optional<std::size_t> expected_nodes) {
  MergedReport merged;
  std::vector<NodeReport> reports;
  for (const std::string& file : files) {
    const auto found = read_node_reports(file);
    if (found.empty()) merged.silences.push_back(file + " holds no report");
    append(reports, found);
  }
  if (reports.empty()) {
    throw Error(
        fmt::format("there is no report of `gpustack check --json` in {}", list_in_words(files, "or")));
  }
  for (const NodeReport& report : reports) {
    merged.nodes.push_back(report.host);
    if (!report.passed) merged.failed.push_back(report.host);
    for (const std::string& fault : report.faults) merged.faults[fault].push_back(report.host);
  }
  sort_unique(merged.nodes);
  sort_unique(merged.failed);
  for (auto& entry : merged.faults) sort_unique(entry.second);
  if (merged.nodes.size() < expected_nodes.value_or(0)) {
    merged.silences.push_back(
        fmt::format("only {} of {} nodes reported", merged.nodes.size(), *expected_nodes));
  }
  find_differences(reports, merged);
  return merged;
}

std::string merged_text(const MergedReport& merged) {
  std::string text;
  for (const auto& [fault, nodes] : merged.faults)
    text += fmt::format("FAILED on {}: {}\n", join(nodes, ","), fault);
  for (const std::string& silence : merged.silences) text += fmt::format("MISSING: {}\n", silence);
  std::vector<std::vector<std::string>> table;
  for (const auto& [trait, values] : merged.differences) {
    for (const auto& [value, nodes] : values) {
      const bool is_usual = !contains(merged.differing, nodes.front()) && nodes.size() > 3;
      table.push_back({"", trait, value, is_usual ? count_of(nodes.size(), "node") : join(nodes, ",")});
    }
  }
  if (!table.empty()) text += "Differences\n" + aligned_table(table);
  return text + merged_verdict(merged) + "\n";
}

Json merged_json(const MergedReport& merged) {
  Json differences = Json::object();
  for (const auto& [trait, values] : merged.differences) differences[trait] = nodes_json(values, "value");
  return Json::object({{"passed", merged.passed()},
                       {"verdict", merged_verdict(merged)},
                       {"nodes", merged.nodes},
                       {"failed", merged.failed},
                       {"differing", merged.differing},
                       {"faults", nodes_json(merged.faults, "fault")},
                       {"differences", differences},
                       {"missing", merged.silences}});
}

}  // namespace gpustack
