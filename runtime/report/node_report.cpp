#include "runtime/report/node_report.h"

#include <simdjson.h>

#include "base/error.h"
#include "base/text.h"

namespace gpustack {
namespace {

using JsonValue = simdjson::dom::element;

std::string scalar_text(JsonValue value) {
  if (value.is_null()) return "none";
  return value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value);
}

void add_machine_traits(JsonValue machine, NodeReport& report) {
  for (const char* key : {"cpu", "kernel", "glibc", "page_size", "driver", "driver_cuda"}) {
    report.traits[key] = scalar_text(machine[key]);
  }
  std::map<std::string, int> counts;
  for (const JsonValue gpu : machine["gpus"].get_array()) ++counts[scalar_text(gpu["name"])];
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [name, count] : counts) kinds.push_back(fmt::format("{} x {}", count, name));
  report.traits["gpus"] = kinds.empty() ? "none" : join(kinds, ", ");
}

NodeReport read_node_report(JsonValue document) {
  NodeReport report{.host = scalar_text(document["host"]), .passed = document["passed"].get_bool()};
  if (!document["machine"].is_null()) add_machine_traits(document["machine"], report);
  for (const char* key : {"python_version", "target"}) report.traits[key] = scalar_text(document[key]);
  for (const auto package : document["packages"].get_object()) {
    report.traits[std::string(package.key)] = scalar_text(package.value);
  }
  std::vector<std::string> untested;
  for (const JsonValue row : document["rows"].get_array()) {
    const std::string result = scalar_text(row["result"]);
    const std::string words =
        scalar_text(row["name"]) + ": " + replace_all(scalar_text(row["detail"]), "\n", "; ");
    if (result == "failed") report.faults.push_back(words);
    if (result == "not tested" && row["required"].get_bool()) untested.push_back("not tested, " + words);
  }
  if (report.faults.empty()) report.faults = untested;
  return report;
}

/// Where the JSON starts in a line, after any "12: " label.
std::string_view without_label(std::string_view line) {
  const std::size_t colon = line.find(": ");
  return trim(colon != std::string_view::npos && parse_number(trim(line.substr(0, colon)))
                  ? line.substr(colon + 2)
                  : line);
}

}  // namespace

std::vector<NodeReport> parse_node_reports(std::string_view text, std::string_view file) {
  simdjson::dom::parser parser;
  std::size_t number = 0;
  std::vector<NodeReport> reports;
  try {
    // A single report may have been laid out over many lines.
    JsonValue whole;
    if (trim(text).starts_with("{\n") && parser.parse(std::string(text)).get(whole) == simdjson::SUCCESS) {
      return {read_node_report(whole)};
    }
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      const std::string json(without_label(line));
      if (json.starts_with("{\"host\"")) reports.push_back(read_node_report(parser.parse(json)));
    }
  } catch (const simdjson::simdjson_error& fault) {
    throw Error(fmt::format("{}:{}: this is not a whole report of `gpustack check --json`: {}", file,
                            std::max<std::size_t>(number, 1), fault.what()),
                {"give each node a file of its own, with `srun --output=check-%N.json`"});
  }
  return reports;
}

}  // namespace gpustack
