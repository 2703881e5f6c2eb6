#include "workflows/bundle/bundle.h"
#include "base/quoting.h"
#include "base/text.h"
#include "cli/values.h"
#include "project/local_url.h"
#include "workflows/lock/lock.h"
#include "workflows/target_choice.h"

namespace gpustack {
namespace {

struct BundleFlags : CommonFlags {
  Option::Value folder;
  Option::Value out;
  Option::Value target;
  bool json = false;
};

int run_bundle(const BundleFlags& flags, Terminal& terminal) {
  const Project project = load_project(flags.directory(), flags.network);
  if (const auto reason = find_staleness(project, terminal, {.gives_benefit_of_doubt = true}))
    return terminal.refuse({*reason, {"run `gpustack lock`"}});
  const LockedTarget& target = intended_target(project.lock.value(), flags.target);
  const std::string folder = flags.folder.value_or(flags.out.value_or("gpu-stack-bundle"));
  const Bundle bundle{path_from(fs::current_path(), folder)};

  std::uint64_t total = 0;
  std::vector<Json> files;
  for (const BundledFile& file : write_bundle(project, target, bundle, terminal)) {
    total += file.size;
    files.push_back(Json::object({{"path", file.path.string()}, {"size", file.size}}));
  }
  terminal.note(fmt::format("bundled {} ({}) for {} in {}", count_of(files.size(), "file"),
                            size_in_words(total), target.target.name, folder),
                {fmt::format("copy it and the project, then run `{}`",
                             shell_words({"gpustack", "sync", "--from", folder}))});
  if (flags.json) {
    terminal.print_json(
        Json::object({{"target", target.target.name}, {"folder", bundle.folder.string()}, {"files", files}}));
  }
  return exit_success;
}

}  // namespace

Command bundle_command() {
  const auto flags = std::make_shared<BundleFlags>();
  return {.name = "bundle",
          .summary = "Fill a folder with all that a target needs, for `sync --from` with no network",
          .example = "gpustack bundle --target gh200 /scratch/stack",
          .options = {{"folder", "The folder to fill; gpu-stack-bundle by default", &flags->folder,
                       takes::folder()},
                      {"--out,-o,--output", "The same, as a flag", &flags->out, takes::folder()},
                      {"--target", "The target, where the lock has several", &flags->target, takes::target()},
                      {"--json", "Print the files as JSON", &flags->json}},
          .action = {flags, run_bundle}};
}

}  // namespace gpustack
