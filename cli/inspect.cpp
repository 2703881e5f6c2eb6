#include "workflows/inspect/inspect.h"
#include <fmt/ranges.h>
#include "base/text.h"
#include "cli/values.h"

namespace gpustack {
namespace {

struct InspectFlags : CommonFlags {
  Option::Value wheel;
  Option::Value hardware;
  Option::Value cuda;
  Option::Value driver;
  Option::Value glibc;
  Option::Value python_version;
  Option::Value cpu;
  bool full = false;
  bool json = false;
  bool record = false;
  bool torch_symbols = false;
};

using FactRows = std::vector<std::vector<std::string>>;

std::optional<std::string> release_text(std::optional<MajorMinor> release) {
  return release ? std::optional(release->to_string()) : std::nullopt;
}

std::optional<std::string> built_cuda_text(const WheelFacts& facts) {
  if (facts.cuda && facts.cuda_minor_is_unknown) return std::to_string(facts.cuda->major);
  return release_text(facts.cuda);
}

Json library_codes_json(const std::vector<LibraryCode>& libraries) {
  return transformed(libraries, [](const LibraryCode& library) {
    return Json::object({{"path", library.path},
                         {"cuda", release_text(library.cuda)},
                         {"sass", architecture_names(library.code.sass)},
                         {"ptx", architecture_names(library.code.ptx)}});
  });
}

Json inspection_json(const Inspection& inspection) {
  const WheelFacts& facts = inspection.facts;
  const auto gpus = transformed(inspection.gpus, [](const GpuSupport& support) {
    return Json::object({{"hardware", support.hardware},
                         {"compute_capability", support.capability.to_string()},
                         {"runs", support.runs},
                         {"how", text_or_null(support.how)}});
  });
  const Json gpu = Json::object({{"cuda", built_cuda_text(facts)},
                                 {"sass", architecture_names(facts.general.sass)},
                                 {"ptx", architecture_names(facts.general.ptx)},
                                 {"evidence", to_string(facts.evidence)}});
  const bool has_verdict = inspection.target || !inspection.misfit.empty();
  return Json::object({{"wheel", text_or_null(inspection.file_name)},
                       {"url", text_or_null(inspection.url)},
                       {"sha256", text_or_null(inspection.sha256)},
                       {"read", inspection.depth == ReadDepth::full ? "full" : "quick"},
                       {"bytes_fetched", inspection.bytes_fetched},
                       {"gpu", facts.is_gpu_build ? gpu : Json()},
                       {"alternatives", library_codes_json(facts.alternatives)},
                       {"narrower", library_codes_json(facts.narrower)},
                       {"compilers", library_codes_json(facts.compilers)},
                       {"needs", facts.needed_libraries},
                       {"provides", facts.provides},
                       {"links_torch", facts.links_torch},
                       {"cpu", text_or_null(facts.cpu)},
                       {"glibc", release_text(facts.glibc)},
                       {"owns", facts.owns},
                       {"gpus", gpus},
                       {"hardware", inspection.target ? Json(inspection.target->hardware.name) : Json()},
                       {"fits", has_verdict ? Json(inspection.misfit.empty()) : Json()},
                       {"reason", text_or_null(inspection.misfit)},
                       {"notes", inspection.notes}});
}

void add_fact_rows(FactRows& rows, std::string label, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    if (!line.empty()) rows.push_back({std::exchange(label, ""), line});
  }
}

std::vector<std::string> library_lines(const std::vector<LibraryCode>& libraries, bool with_cuda) {
  std::vector<std::string> lines;
  for (const LibraryCode& library : libraries) {
    std::vector<std::string> parts;
    if (with_cuda && library.cuda) parts.push_back("CUDA " + library.cuda->to_string());
    if (library.code != GpuCode{}) parts.push_back(library.code.to_string());
    lines.push_back(library.path + (parts.empty() ? "" : ": ") + join(parts, ", "));
  }
  return lines;
}

std::string facts_text(const Inspection& inspection) {
  const WheelFacts& facts = inspection.facts;
  const auto cuda = built_cuda_text(facts);
  FactRows rows{{"Build", !facts.is_gpu_build ? "CPU only" : cuda ? "GPU, CUDA " + *cuda : "GPU"}};
  if (facts.is_gpu_build && facts.alternatives.empty()) {
    rows.push_back({"GPU code", facts.general != GpuCode{}
                                    ? facts.general.to_string()
                                    : "none to judge: it compiles at run time, or is NVIDIA's"});
  }
  add_fact_rows(rows, "Loads one of", library_lines(facts.alternatives, /*with_cuda=*/true));
  add_fact_rows(rows, "Covers less", library_lines(facts.narrower, /*with_cuda=*/false));
  add_fact_rows(rows, "Compilers", library_lines(facts.compilers, /*with_cuda=*/true));
  if (facts.is_gpu_build) {
    add_fact_rows(
        rows, "Needs",
        {facts.needed_libraries ? join(*facts.needed_libraries, " ") : "not read (--full reads everything)"});
  }
  add_fact_rows(rows, "Provides", {join(facts.provides, " ")});
  add_fact_rows(rows, "Links to", {facts.links_torch ? "torch" : ""});
  add_fact_rows(rows, "Binaries", {facts.cpu + (facts.glibc ? ", glibc " + facts.glibc->to_string() : "")});
  add_fact_rows(rows, "Installs", {join(facts.owns, " ")});
  add_fact_rows(rows, "Fetched",
                {inspection.bytes_fetched > 0 ? size_in_words(inspection.bytes_fetched) : ""});
  return inspection.file_name + "\n\n" + aligned_table(rows);
}

std::string gpu_table_text(const std::vector<GpuSupport>& gpus) {
  constexpr std::size_t names_shown = 4;
  FactRows rows{{"GPU", "Capability", "Runs"}};
  for (const GpuSupport& support : gpus) {
    std::vector<std::string> names = support.hardware;
    if (names.size() > names_shown) {
      names.resize(names_shown);
      names.back() = "...";
    }
    rows.push_back(
        {join(names, ", "), support.capability.to_string(), support.runs ? "yes, " + support.how : "no"});
  }
  return aligned_table(rows);
}

void print_inspection(const Inspection& inspection, Terminal& terminal) {
  if (!inspection.file_name.empty()) terminal.print_report(facts_text(inspection));
  if (!inspection.gpus.empty()) terminal.print_report("\n" + gpu_table_text(inspection.gpus));
  if (!inspection.misfit.empty()) {
    terminal.print_report((inspection.file_name.empty() ? "" : "\n") + inspection.misfit + ".\n");
  } else if (inspection.target) {
    terminal.print_report(fmt::format("\nIt fits {} with CUDA {}.\n", inspection.target->hardware.name,
                                      inspection.target->cuda.to_string()));
  }
  for (const std::string& note : inspection.notes) terminal.print_report("note: " + note + "\n");
}

int run_inspect(const InspectFlags& flags, Terminal& terminal) {
  const Inspection inspection = inspect_wheel({.wheel = flags.wheel.value_or(""),
                                               .hardware = flags.hardware.value_or(""),
                                               .cuda = flags.cuda.value_or(""),
                                               .driver = flags.driver.value_or(""),
                                               .glibc = flags.glibc.value_or(""),
                                               .python = flags.python_version.value_or(""),
                                               .cpu = flags.cpu.value_or(""),
                                               .full = flags.full,
                                               .torch_symbols = flags.torch_symbols,
                                               .directory = flags.directory(),
                                               .network = flags.network},
                                              terminal);
  if (flags.json) {
    terminal.print_json(inspection_json(inspection));
  } else if (inspection.torch_exports && !inspection.file_name.empty()) {
    terminal.print(fmt::format("{}\n", fmt::join(*inspection.torch_exports, "\n")));
  } else if (flags.record && !inspection.file_name.empty()) {
    terminal.print(facts_record(inspection.facts) + "\n");
  } else {
    print_inspection(inspection, terminal);
  }
  return inspection.misfit.empty() ? exit_success : exit_refused;
}

}  // namespace

Command inspect_command() {
  const auto flags = std::make_shared<InspectFlags>();
  return {.name = "inspect",
          .summary = "Say what a wheel holds, and which GPUs it runs on",
          .example = "gpustack inspect onnxruntime-gpu==1.29.0 --hardware gb10",
          .options =
              {{"wheel", "A path, a URL, or a requirement", &flags->wheel, takes::file(), /*required=*/true},
               {"--hardware", "Exit 1 unless it fits this machine, such as gb10", &flags->hardware,
                takes::hardware()},
               {"--cuda", "The CUDA build wanted there", &flags->cuda, {"VERSION"}},
               {"--driver", "The driver there, which limits PTX", &flags->driver, {"VERSION"}},
               {"--glibc", "The glibc there", &flags->glibc, {"VERSION"}},
               {"--python-version",
                "The Python there; any will do by default",
                &flags->python_version,
                {"VERSION"}},
               {"--cpu", "Without --hardware, take the wheel for aarch64 or x86_64", &flags->cpu,
                takes::one_of("CPU", {"aarch64", "x86_64"})},
               {"--full", "Read every library to its end, which also tells what it needs", &flags->full},
               {"--json", "Print JSON", &flags->json},
               {"--record", "Print the facts as the line of TOML that gpustack ships", &flags->record},
               {"--torch-symbols", "Print the digests of what a torch wheel exports", &flags->torch_symbols}},
          .action = {flags, run_inspect}};
}

}  // namespace gpustack
