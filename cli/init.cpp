#include "workflows/init.h"
#include "cli/command.h"
#include "project/manifest.h"
#include "system/files.h"

namespace gpustack {
namespace {

struct InitFlags : CommonFlags {
  Option::Values frameworks;
  Option::Values hardware;
  Option::Value cuda;
  Option::Value python;
  bool dry_run = false;
  bool force = false;
  bool json = false;
};

int run_init(const InitFlags& flags, Terminal& terminal) {
  const fs::path path = flags.directory() / manifest_file_name;
  const bool writes = !flags.dry_run;
  if (writes && !flags.force && fs::exists(path)) {
    throw Error(path.string() + " exists already", {"--force replaces it, and --dry-run shows with what"});
  }
  const auto draft = draft_manifest(flags.directory(), {.hardware = flags.hardware,
                                                        .cuda = flags.cuda,
                                                        .python = flags.python,
                                                        .frameworks = flags.frameworks});
  if (const auto* refusal = std::get_if<Refusal>(&draft)) return terminal.refuse(*refusal);
  const auto& text = std::get<std::string>(draft);
  if (writes) write_file(path, text);
  if (flags.json) {
    terminal.print_json(Json::object({{"path", path.string()}, {"written", writes}, {"manifest", text}}));
  } else {
    terminal.print(text);
  }
  if (writes)
    terminal.step(fmt::format("Wrote {}. Next: `gpustack sync`, or `gpustack lock` on another machine",
                              manifest_file_name));
  return exit_success;
}

}  // namespace

Command init_command() {
  const auto flags = std::make_shared<InitFlags>();
  return {.name = "init",
          .summary = "Write gpu-stack.toml for this machine and this project's frameworks",
          .example = "gpustack init --hardware gb10 torch torchvision",
          .options = {{"frameworks", "Frameworks to list, besides those that the project uses",
                       &flags->frameworks},
                      {"--hardware", "The machine to run on, instead of this one; may be repeated",
                       &flags->hardware},
                      {"--cuda", "The CUDA build wanted", &flags->cuda},
                      {"--python", "The Python version wanted", &flags->python},
                      {"--dry-run", "Print it and write nothing", &flags->dry_run},
                      {"--force", "Replace an existing gpu-stack.toml", &flags->force},
                      {"--json", "Print JSON", &flags->json}},
          .action = {flags, run_init}};
}

}  // namespace gpustack
