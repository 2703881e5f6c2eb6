#include "runtime/report/report.h"

#include <array>

#include "base/text.h"

namespace gpustack {
namespace {

constexpr std::array all_layers{Layer::machine, Layer::environment, Layer::frameworks, Layer::witness};

const char* layer_name(Layer layer) {
  constexpr std::array names{"machine", "environment", "frameworks", "witness"};
  return names.at(static_cast<std::size_t>(layer));
}

std::string machine_in_words(const Machine& machine) {
  const char* kind = machine.is_tegra ? " (Tegra)" : machine.cpu == "aarch64" ? " (server Arm)" : "";
  return fmt::format("{}, {}{}, Linux {}, glibc {}, {}K pages", machine.host, machine.cpu, kind,
                     machine.kernel_release, machine.glibc ? machine.glibc->to_string() : "absent",
                     machine.page_size / 1024);
}

std::string layer_heading(Layer layer, const CheckReport& report) {
  switch (layer) {
    case Layer::machine:
      return "Machine: " + machine_in_words(report.machine);
    case Layer::environment:
      if (report.python.empty()) return "Environment";
      return fmt::format("Environment: {}, Python {}{}", report.python, report.python_version,
                         report.target.empty() ? "" : ", target " + report.target);
    case Layer::frameworks:
      return "Frameworks";
    case Layer::witness:
      return "Witness";
  }
  return {};
}

void add_lines(const CheckRow& row, std::vector<std::vector<std::string>>& table) {
  const std::size_t first = table.size();
  for (const std::string_view line : split(row.detail, '\n'))
    table.push_back({"", "", "", std::string(line)});
  table[first][1] = row.status == CheckStatus::failed ? "FAILED" : to_string(row.status);
  table[first][2] = row.name;
  for (const std::string& warning : row.warnings) table.push_back({"", "", "", "warning: " + warning});
  for (const std::string& cure : row.cures) table.push_back({"", "", "", "cure: " + cure});
  for (const std::string& note : row.notes) table.push_back({"", "", "", "note: " + note});
}

Json version_json(std::optional<MajorMinor> version) { return version ? Json(version->to_string()) : Json(); }
Json machine_json(const Machine& machine) {
  const auto gpus = transformed(machine.gpus, [](const Gpu& gpu) {
    return Json::object({{"name", gpu.name},
                         {"compute_capability", gpu.capability.to_string()},
                         {"memory", gpu.memory},
                         {"unified_memory", gpu.unified_memory},
                         {"launched", gpu.launched}});
  });
  return Json::object({{"cpu", machine.cpu},
                       {"tegra", machine.is_tegra},
                       {"kernel", machine.kernel_release},
                       {"glibc", version_json(machine.glibc)},
                       {"page_size", machine.page_size},
                       {"driver_state", to_string(machine.driver_state)},
                       {"driver", text_or_null(machine.driver)},
                       {"driver_cuda", version_json(machine.driver_cuda)},
                       {"gpus", gpus}});
}

Json usage_json(const GpuUsage& usage) {
  constexpr std::array timings{"none", "partial", "sampled", "whole"};
  const auto packages = transformed(usage.launchers, [](const GpuUsage::Launcher& launcher) {
    return Json::object({{"name", launcher.name},
                         {"distributions", launcher.distributions},
                         {"launches", launcher.launches}});
  });
  const auto gpus = transformed(usage.gpus, [](const GpuUsage::Device& gpu) {
    return Json::object({{"index", gpu.index},
                         {"uuid", text_or_null(gpu.uuid)},
                         {"launches", gpu.launches},
                         {"busy_seconds", gpu.busy_seconds}});
  });
  return Json::object({{"launches", usage.launches},
                       {"captured_launches", usage.captured_launches},
                       {"kernels_run", usage.kernels_run},
                       {"wall_seconds", usage.wall_seconds},
                       {"cpu_seconds", usage.cpu_seconds},
                       {"busy_seconds", usage.busy_seconds()},
                       {"busy_percent", usage.busy_percent()},
                       {"timing", timings.at(static_cast<std::size_t>(usage.timing))},
                       {"packages", packages},
                       {"gpus", gpus}});
}

void add_cures(const Refusal& fault, std::vector<std::string>& cures) {
  for (const std::string& cure : fault.hints) append_once(cures, cure);
}

template <class Test>
std::vector<std::string> names_where(const std::vector<CheckRow>& rows, const Test& test) {
  std::vector<std::string> names;
  for (const CheckRow& row : rows) {
    if (test(row)) append_once(names, row.name);
  }
  return names;
}

}  // namespace

std::string to_string(CheckStatus status) {
  constexpr std::array names{"passed", "failed", "not tested"};
  return names.at(static_cast<std::size_t>(status));
}

void CheckRow::fail(const Refusal& fault) {
  detail = status == CheckStatus::failed ? detail + "\n" + fault.message : fault.message;
  status = CheckStatus::failed;
  add_cures(fault, cures);
}

void CheckRow::warn(const Refusal& doubt) {
  warnings.push_back(doubt.message);
  add_cures(doubt, cures);
}

std::optional<double> GpuUsage::busy_seconds() const {
  std::optional<double> most;
  for (const Device& gpu : gpus) most = std::max(most, gpu.busy_seconds);
  return most;
}

std::optional<double> GpuUsage::busy_percent() const {
  const auto busy = busy_seconds();
  return busy ? std::optional(100 * *busy / wall_seconds) : std::nullopt;
}

bool CheckReport::passed() const {
  return std::ranges::none_of(rows, [](const CheckRow& row) {
    return row.status == CheckStatus::failed || (row.status == CheckStatus::not_tested && row.is_required);
  });
}

std::string CheckReport::verdict() const {
  const auto failed =
      names_where(rows, [](const CheckRow& row) { return row.status == CheckStatus::failed; });
  const auto untested = names_where(rows, [&](const CheckRow& row) {
    return row.status == CheckStatus::not_tested && (row.is_required || row.layer == Layer::frameworks) &&
           !contains(failed, row.name);
  });
  std::vector<std::string> sentences;
  if (passed()) sentences.push_back(fmt::format("Passed: {}.", claim));
  if (!failed.empty()) sentences.push_back(fmt::format("Failed: {}.", list_in_words(failed)));
  if (!untested.empty()) sentences.push_back(fmt::format("Not tested: {}.", list_in_words(untested)));
  const auto doubted = names_where(rows, [](const CheckRow& row) { return !row.warnings.empty(); });
  if (!doubted.empty()) sentences.push_back(fmt::format("With a warning: {}.", list_in_words(doubted)));
  return join(sentences, " ");
}

std::string report_rows_text(const CheckReport& report) {
  std::string text;
  for (const Layer layer : all_layers) {
    std::vector<std::vector<std::string>> table;
    for (const CheckRow& row : report.rows) {
      if (row.layer == layer) add_lines(row, table);
    }
    if (!table.empty()) text += layer_heading(layer, report) + "\n" + aligned_table(table);
  }
  return text;
}

std::string report_text(const CheckReport& report) {
  return report_rows_text(report) + report.verdict() + "\n";
}

Json report_json(const CheckReport& report) {
  Json packages = Json::object();
  for (const auto& [name, version] : report.packages) packages[name] = version;
  const auto rows = transformed(report.rows, [](const CheckRow& row) {
    return Json::object({{"layer", layer_name(row.layer)},
                         {"name", row.name},
                         {"result", to_string(row.status)},
                         {"detail", row.detail},
                         {"cures", row.cures},
                         {"notes", row.notes},
                         {"warnings", row.warnings},
                         {"launches", row.launches},
                         {"folder", text_or_null(row.folder)},
                         {"required", row.is_required}});
  });
  return Json::object({{"host", report.machine.host},
                       {"passed", report.passed()},
                       {"verdict", report.verdict()},
                       {"machine", report.machine.cpu.empty() ? Json() : machine_json(report.machine)},
                       {"python", text_or_null(report.python)},
                       {"python_version", text_or_null(report.python_version)},
                       {"target", text_or_null(report.target)},
                       {"packages", packages},
                       {"rows", rows},
                       {"usage", report.usage ? usage_json(*report.usage) : Json()}});
}

}  // namespace gpustack
