#include "workflows/init.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "platforms/frameworks.h"
#include "project/manifest.h"
#include "runtime/machine/machine.h"
#include "system/files.h"

namespace gpustack {
namespace {

std::string setting_line(std::string_view key, std::string_view value) {
  return fmt::format("{} = {}\n", key, double_quoted(value));
}

std::string named_hardware_lines(const std::vector<std::string>& given) {
  std::vector<std::string> names;
  for (const std::string& list : given) {
    for (const std::string_view word : split(list, ',')) {
      const std::string name = supported_hardware(word).name;
      if (!contains(names, name)) names.push_back(name);
    }
  }
  return names.size() == 1 ? setting_line("hardware", names.front())
                           : "hardware = " + toml_strings(names) + "\n";
}

std::string machine_lines(const Machine& machine, const InitOptions& options) {
  const Hardware hardware = hardware_of(machine, machine.gpus.front());
  // It throws, with the reason.
  if (!hardware.unsupported.empty()) supported_hardware(hardware.name);
  // Tegra and WSL number their drivers in other ways, and then only the CUDA that it offers tells.
  const auto settings = manifest_settings(hardware, machine.is_tegra ? "" : machine.driver);
  std::string lines;
  for (const auto& [key, value] : settings) lines += setting_line(key, value);
  if (options.base != nullptr) return lines;
  if (settings.back().first != "driver" && machine.driver_cuda && !options.cuda)
    lines += setting_line("cuda", machine.driver_cuda->to_string());
  if (machine.glibc && *machine.glibc < hardware.glibc)
    lines += setting_line("glibc", machine.glibc->to_string());
  return lines;
}

/// Those of pyproject.toml keep their bounds there, so the name is enough.
std::vector<Requirement> project_requirements(const fs::path& folder) {
  std::vector<Requirement> requirements;
  if (const auto text = read_file_if_present(folder / "pyproject.toml")) {
    const TomlValue document = parse_toml(*text, (folder / "pyproject.toml").string());
    if (const TomlValue* project = document.find("project")) {
      for (const std::string& line : project->strings_at("dependencies")) {
        if (const auto parsed = RequirementReader().read(line))
          requirements.push_back({.name = parsed->name});
      }
    }
  }
  const std::string listed = read_file_if_present(folder / "requirements.txt").value_or("");
  for (const std::string_view line : split(listed, '\n')) {
    const auto parsed = RequirementReader().read(trim(line.substr(0, line.find_first_of("#\\"))));
    if (parsed) requirements.push_back({.name = parsed->name, .specifiers = parsed->specifiers});
  }
  return requirements;
}

std::vector<std::string> framework_lines(const fs::path& folder, const InitOptions& options) {
  std::vector<std::string> lines = options.frameworks;
  auto families = transformed(lines, [](const std::string& line) {
    return family_of(expand_short_name(Requirement::parse(line).name));
  });
  std::vector<Requirement> requirements = project_requirements(folder);
  if (options.base != nullptr && options.base->find(torch_name()) != nullptr)
    requirements.push_back({.name = torch_name()});
  for (const Requirement& requirement : requirements) {
    const bool is_framework =
        find_framework(requirement.name) != nullptr || gpu_twin(requirement.name, default_cuda().major);
    if (!is_framework || contains(families, family_of(requirement.name))) continue;
    families.push_back(family_of(requirement.name));
    lines.push_back(requirement.to_string());
  }
  return lines;
}

}  // namespace

std::variant<std::string, Refusal> draft_manifest(const fs::path& folder, const InitOptions& options) {
  std::string text;
  if (options.hardware.empty()) {
    const Machine machine = detect_machine();
    if (machine.driver_fault) {
      return Refusal{machine.driver_fault->message,
                     {"name the machine that the project runs on, as in `gpustack init --hardware gb10`"}};
    }
    text = machine_lines(machine, options);
  } else {
    text = named_hardware_lines(options.hardware);
  }
  if (options.cuda) text += setting_line("cuda", *options.cuda);
  if (options.python) text += setting_line("python", *options.python);
  text += "frameworks = " + toml_strings(framework_lines(folder, options)) + "\n";
  parse_manifest(text, fmt::format("the new {}", manifest_file_name));
  return text;
}

}  // namespace gpustack
