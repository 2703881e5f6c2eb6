#include "workflows/init.h"
#include "base/quoting.h"
#include "base/text.h"
#include "cli/command.h"
#include "project/base/inventory_file.h"
#include "project/manifest.h"
#include "system/files.h"
#include "workflows/base/record_base.h"

namespace gpustack {
namespace {

struct InitFlags : CommonFlags {
  Option::Values frameworks;
  Option::Values hardware;
  Option::Value cuda;
  Option::Value python;
  Option::Value base;
  Option::Value target;
  bool dry_run = false;
  bool force = false;
  bool json = false;
};

int run_init(const InitFlags& flags, Terminal& terminal) {
  const fs::path path = flags.directory() / manifest_file_name;
  const bool writes = !flags.dry_run;
  const bool describes_machine =
      !flags.frameworks.empty() || !flags.hardware.empty() || flags.cuda || flags.python;
  const bool is_kept = !flags.force && fs::exists(path);
  const bool adds_base = is_kept && flags.base && !describes_machine;
  if (writes && is_kept && !adds_base) {
    throw Error(path.string() + " exists already",
                {flags.base ? "--base alone records the base for it, and --force replaces it"
                            : "--force replaces it, and --dry-run shows with what"});
  }
  if (flags.target && !adds_base)
    throw Error("--target goes with --base, and names a target of the manifest that is there");
  const auto inventory =
      flags.base ? std::optional(take_inventory_for(flags.directory(), *flags.base)) : std::nullopt;
  const auto draft = adds_base
                         ? read_file(path)
                         : draft_manifest(flags.directory(), {.hardware = flags.hardware,
                                                              .cuda = flags.cuda,
                                                              .python = flags.python,
                                                              .frameworks = flags.frameworks,
                                                              .base = inventory ? &*inventory : nullptr});
  if (const auto* refusal = std::get_if<Refusal>(&draft)) return terminal.refuse(*refusal);
  std::string text = std::get<std::string>(draft);
  std::vector<std::string> written;
  Json base;
  if (inventory) {
    const RecordedBase recorded = give_base(flags.directory(), text, *inventory, flags.target);
    terminal.step(recorded.summary());
    text = recorded.manifest;
    base = (flags.directory() / recorded.file).string();
    if (writes) write_file(flags.directory() / recorded.file, format_inventory(recorded.inventory));
    written.push_back(recorded.file);
  }
  if (writes && (write_file(path, text) || !adds_base)) written.emplace_back(manifest_file_name);
  if (flags.json) {
    terminal.print_json(
        Json::object({{"path", path.string()}, {"written", writes}, {"manifest", text}, {"base", base}}));
  } else {
    terminal.print(text);
  }
  std::vector<std::string> next{"gpustack", "sync"};
  if (flags.base && contains(*flags.base, '/')) append(next, {"--python", *flags.base});
  if (writes)
    terminal.step(fmt::format("Wrote {}. Next: `{}`, or `gpustack lock` on another machine",
                              list_in_words(written), shell_words(next)));
  return exit_success;
}

}  // namespace

Command init_command() {
  const auto flags = std::make_shared<InitFlags>();
  return {
      .name = "init",
      .summary = "Write gpu-stack.toml for this machine and this project's frameworks",
      .example = "gpustack init --hardware gb10 torch torchvision",
      .options =
          {{"frameworks", "Frameworks to list, besides those that the project uses", &flags->frameworks},
           {"--hardware", "The machine to run on, instead of this one; may be repeated", &flags->hardware},
           {"--cuda", "The CUDA build wanted", &flags->cuda},
           {"--python", "The Python version wanted", &flags->python},
           {"--base", "Record this Python's packages, a container's or a module's, and lock on top of them",
            &flags->base},
           {"--target", "The manifest's target that has that base", &flags->target},
           {"--dry-run", "Print it and write nothing", &flags->dry_run},
           {"--force", "Replace an existing gpu-stack.toml", &flags->force},
           {"--json", "Print JSON", &flags->json}},
      .action = {flags, run_init}};
}

}  // namespace gpustack
