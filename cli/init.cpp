#include "workflows/init/init.h"
#include "base/quoting.h"
#include "base/text.h"
#include "cli/values.h"

namespace gpustack {
namespace {

struct InitFlags : CommonFlags {
  InitOptions init;
  bool json = false;
};

Json initialized_json(const Initialized& result, bool is_written) {
  const auto packages = transformed(result.gpu_packages, [](const FoundGpuPackage& package) {
    return Json::object({{"name", package.name}, {"places", package.places}});
  });
  return Json::object({{"path", (result.root / manifest_file_name).string()},
                       {"written", is_written},
                       {"manifest", result.manifest},
                       {"base", result.base ? Json((result.root / *result.base).string()) : Json()},
                       {"pyproject", result.pyproject},
                       {"gpu_packages", packages}});
}

int run_init(const InitFlags& flags, Terminal& terminal) {
  const InitOptions& options = flags.init;
  const auto outcome = init_project(flags.directory(), options, flags.network, terminal);
  if (const auto* refusal = std::get_if<Refusal>(&outcome)) return terminal.refuse(*refusal);
  const auto& result = std::get<Initialized>(outcome);
  if (flags.json) {
    terminal.print_json(initialized_json(result, !options.dry_run));
  } else {
    terminal.print(result.manifest);
  }
  if (options.dry_run) {
    if (result.pyproject && !flags.json)
      terminal.step("pyproject.toml would be:\n" + std::string(trim(*result.pyproject)));
    return exit_success;
  }
  std::vector<std::string> next{"gpustack", "sync"};
  if (options.base && contains(*options.base, '/')) append(next, {"--python", *options.base});
  terminal.step(fmt::format("{}. Next: `{}`, or `gpustack lock` on another machine",
                            result.files.empty() ? "Nothing changed" : "Wrote " + list_in_words(result.files),
                            shell_words(next)));
  return exit_success;
}

}  // namespace

Command init_command() {
  const auto flags = std::make_shared<InitFlags>();
  InitOptions& init = flags->init;
  MachineFlags& machine = init.machine;
  return {
      .name = "init",
      .summary = "Write gpu-stack.toml for a machine, and bring in requirements.txt",
      .example = "gpustack init --hardware gb10 torch torchvision",
      .options = {{"frameworks", "Frameworks to list; those that the project requires need not be",
                   &init.frameworks, takes::framework()},
                  {"--hardware", "The machine to run on, instead of this one; may be repeated",
                   &machine.hardware, takes::hardware()},
                  {"--from", "The machine whose `check --json` is in this file, or in stdin for -",
                   &machine.report, takes::file()},
                  {"--driver", "The version of its NVIDIA driver", &machine.driver, {"VERSION"}},
                  {"--glibc", "The version of its glibc", &machine.glibc, {"VERSION"}},
                  {"--cuda", "The CUDA build wanted", &machine.cuda, {"VERSION"}},
                  {"--python", "The Python version wanted", &machine.python, {"VERSION"}},
                  {"--marker",
                   "What tells it from another target with the same CPU and Python",
                   &machine.marker,
                   {"MARKER"}},
                  {"--base",
                   "Record this Python's packages, a container's or a module's, and lock on top of them",
                   &init.base, takes::python()},
                  {"--add", "Add the machine to the manifest that is there, as another target", &init.add},
                  {"--target", "The new target's name, or the target to correct or to give a base",
                   &init.target, takes::target()},
                  {"--requirements", "Bring this requirements file into pyproject.toml; may be repeated",
                   &init.requirements, takes::file()},
                  {"--no-requirements", "Leave requirements.txt out", &init.no_requirements},
                  {"--dry-run", "Print it and write nothing", &init.dry_run},
                  {"--force", "Replace an existing gpu-stack.toml", &init.force},
                  {"--json", "Print JSON", &flags->json}},
      .action = {flags, run_init}};
}

}  // namespace gpustack
