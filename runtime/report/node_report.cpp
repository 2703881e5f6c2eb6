#include "runtime/report/node_report.h"

#include <simdjson.h>

#include "base/error.h"
#include "base/text.h"
#include "runtime/report/shared_output.h"
#include "system/files.h"

namespace gpustack {
namespace {

using JsonValue = simdjson::dom::element;

constexpr std::size_t file_size_limit = 64U << 20U;
constexpr std::size_t report_size_limit = 1U << 20U;
constexpr int depth_limit = 8;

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

/// Empty where the field is null or absent, as one may be in another release's report.
std::string text_field(JsonValue object, const char* key) {
  std::string_view text;
  return object[key].get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

Machine read_reported_machine(JsonValue fields) {
  bool is_tegra = false;
  Machine machine{.cpu = text_field(fields, "cpu"),
                  .kernel_release = text_field(fields, "kernel"),
                  .glibc = MajorMinor::parse(text_field(fields, "glibc")),
                  .page_size = parse_number(scalar_text(fields["page_size"])).value_or(0),
                  .is_tegra = fields["tegra"].get(is_tegra) == simdjson::SUCCESS && is_tegra,
                  .driver = text_field(fields, "driver"),
                  .driver_cuda = MajorMinor::parse(text_field(fields, "driver_cuda"))};
  for (const JsonValue gpu : fields["gpus"].get_array()) {
    if (const auto capability = MajorMinor::parse(text_field(gpu, "compute_capability")))
      machine.gpus.push_back({.name = text_field(gpu, "name"), .capability = *capability});
  }
  return machine;
}

NodeReport read_node_report(JsonValue document) {
  NodeReport report{.host = scalar_text(document["host"]), .passed = document["passed"].get_bool()};
  if (!document["machine"].is_null()) {
    add_machine_traits(document["machine"], report);
    report.machine = read_reported_machine(document["machine"]);
  }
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

/// The length of the JSON object at the start of `text`, or zero. It only matches brackets.
std::size_t object_size(std::string_view text) {
  text = text.substr(0, report_size_limit);
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= depth_limit; ++at) {
    const char letter = text[at];
    if (letter == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      if (letter == '\n') break;
      if (letter == '\\') ++at;
    } else if (letter == '{' || letter == '[') {
      ++depth;
    } else if ((letter == '}' || letter == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return 0;
}

/// Where a report's own keys stand in what is left of a text.
std::size_t find_remains(std::string_view text) {
  return std::min(text.find("\"host\":"), text.find("\"verdict\":"));
}

/// Reads the reports in `text`, and blanks them out. So too other objects with a `host`, as in a program's
/// log.
void take_reports(std::string& text, std::vector<NodeReport>& reports) {
  simdjson::dom::parser parser;
  for (std::size_t at = text.find('{'); at != std::string::npos; at = text.find('{', at + 1)) {
    const std::size_t key = text.find_first_not_of(" \t\r\n", at + 1);
    if (key == std::string::npos || text[key] != '"') continue;
    const std::string object = text.substr(at, object_size(std::string_view(text).substr(at)));
    JsonValue document;
    if (find_remains(object) == std::string::npos || parser.parse(object).get(document) != simdjson::SUCCESS)
      continue;
    if (document["rows"].error() == simdjson::SUCCESS && document["passed"].error() == simdjson::SUCCESS) {
      try {
        reports.push_back(read_node_report(document));
      } catch (const simdjson::simdjson_error&) {
        // It stays, as remains.
        continue;
      }
    } else if (object.find("\"passed\":") != std::string::npos &&
               object.find("\"host\":") != std::string::npos) {
      // It may hold one, as the output of `sync --json` does.
      continue;
    }
    const auto start = text.begin() + static_cast<std::ptrdiff_t>(at);
    std::replace_if(
        start, start + static_cast<std::ptrdiff_t>(object.size()), [](char letter) { return letter != '\n'; },
        ' ');
  }
}

struct Reading {
  std::vector<NodeReport> reports;
  /// The first line with part of a report that could not be read.
  std::optional<std::size_t> broken_line;
};

Reading read_reports(std::string text) {
  Reading reading;
  take_reports(text, reading.reports);
  for (TaskOutput& output : split_by_label(text)) {
    take_reports(output.text, reading.reports);
    const std::size_t remains = find_remains(output.text);
    if (remains == std::string::npos) continue;
    const std::size_t line =
        std::prev(std::ranges::upper_bound(output.lines, std::pair(remains, SIZE_MAX)))->second;
    reading.broken_line = std::min(reading.broken_line.value_or(line), line);
  }
  return reading;
}

}  // namespace

std::vector<NodeReport> parse_node_reports(std::string_view text, std::string_view file) {
  if (text.size() > file_size_limit) {
    throw Error(fmt::format("{} is larger than {}, which is the limit", file, size_in_words(file_size_limit)),
                {"give the reports alone, without the rest of the job's output"});
  }
  const Reading plain = read_reports(std::string(text));
  if (!plain.broken_line) return plain.reports;
  const Reading rejoined = read_reports(with_pieces_rejoined(text));
  if (!rejoined.broken_line) return rejoined.reports;
  throw Error(
      fmt::format("{}:{}: this is not a whole report of `gpustack check --json`: it is cut short, is not "
                  "JSON, or lacks a field",
                  file, *plain.broken_line),
      {"see whether that node's check was killed; if other output came between, run it with `srun --label`"});
}

std::vector<NodeReport> read_node_reports(const std::string& file) {
  return parse_node_reports(read_file(file == "-" ? "/dev/stdin" : file), file);
}

}  // namespace gpustack
