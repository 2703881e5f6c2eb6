#include "workflows/build/build.h"
#include "base/text.h"
#include "cli/values.h"

namespace gpustack {
namespace {

struct BuildFlags : CommonFlags {
  Option::Value target;
  bool dry_run = false;
  Option::Value out;
  bool yes = false;
  Option::Value jobs;
  bool rebuild = false;
  Option::Value python;
  bool json = false;
};

std::string prerequisite_state_name(Prerequisite::State state) {
  if (state == Prerequisite::State::unchecked) return "unchecked";
  return state == Prerequisite::State::present ? "present" : "missing";
}

std::string provenance_name(BuiltWheel::Provenance provenance) {
  if (provenance == BuiltWheel::Provenance::cached) return "cached";
  return provenance == BuiltWheel::Provenance::built ? "built" : "found";
}

std::string build_needs_text(const BuildPreview& preview, const std::string& target) {
  const BuildRequest& request = preview.request;
  std::string text = fmt::format("{} for {}: {}, CUDA {}, Python {}, {}\n", request.identity.name(), target,
                                 GpuCode{request.code}.to_string(), request.identity.cuda.to_string(),
                                 request.identity.python.to_string(), request.identity.cpu);
  if (!preview.cuda_note.empty()) text += preview.cuda_note + "\n";
  text += fmt::format("It takes {}. The recipe's evidence: {}.\n", request.recipe.cost(),
                      request.recipe.evidence);
  if (preview.cached) text += fmt::format("It is already built: {}\n", preview.cached->string());

  std::vector<std::vector<std::string>> rows;
  for (const Prerequisite& need : preview.setup.prerequisites) {
    rows.push_back({"", prerequisite_state_name(need.state), need.name, need.detail});
  }
  text += "\nPrerequisites:\n" + aligned_table(rows);
  const std::vector<std::string> cures = prerequisite_cures(preview.setup);
  if (cures.empty()) return text;
  return text + fmt::format("\nTo get them{}:\n  {}\n", preview.setup.is_here ? " on this machine" : "",
                            join(cures, "\n  "));
}

std::string build_commands_text(const BuildPreview& preview) {
  std::string text = fmt::format("\nCommands, with {} on this machine:\n",
                                 count_of(static_cast<std::size_t>(preview.setup.jobs), "job"));
  const std::vector<BuildStep>& steps = preview.plan.steps;
  const auto commands = describe_plan(preview.plan);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (at == 0 || steps[at].name != steps[at - 1].name) text += "  ## " + steps[at].name + "\n";
    for (const std::string& line : commands[at]) text += "  " + line + "\n";
  }
  return text + fmt::format("  ## inspect $WORK/{}, and cache it\n",
                            preview.plan.wheel.lexically_relative(preview.plan.work).string());
}

Json build_step_json(const BuildStep& step, const std::vector<std::string>& lines) {
  Json json = Json::object({{"name", step.name}, {"lines", lines}});
  if (const Process* process = std::get_if<Process>(&step.action)) {
    json["arguments"] = process->arguments;
    json["directory"] = process->directory.string();
    json["environment"] = Json::object();
    for (const auto& [name, value] : process->variables) {
      if (value) json["environment"][name] = *value;
    }
  }
  return json;
}

Json build_preview_json(const BuildPreview& preview) {
  const BuildRequest& request = preview.request;

  const auto prerequisites = transformed(preview.setup.prerequisites, [](const Prerequisite& need) {
    return Json::object(
        {{"name", need.name}, {"state", prerequisite_state_name(need.state)}, {"detail", need.detail}});
  });
  std::vector<Json> steps;
  const auto commands = describe_plan(preview.plan);
  for (const BuildStep& step : preview.plan.steps)
    steps.push_back(build_step_json(step, commands[steps.size()]));
  return Json::object({{"name", request.identity.package},
                       {"version", request.identity.version.to_string()},
                       {"key", request.identity.key()},
                       {"wheel", preview.cached ? Json(preview.cached->string()) : Json()},
                       {"cuda", request.identity.cuda.to_string()},
                       {"sass", architecture_names(request.code)},
                       {"evidence", request.recipe.evidence},
                       {"cost", request.recipe.cost()},
                       {"toolkit", preview.setup.toolkit.kind()},
                       {"jobs", preview.setup.jobs},
                       {"prerequisites", prerequisites},
                       {"cures", prerequisite_cures(preview.setup)},
                       {"steps", steps}});
}

Json built_wheel_json(const BuiltWheel& wheel) {
  const BuildRecord record = read_build_record(wheel.path).value_or(BuildRecord());
  return Json::object({{"name", wheel.package},
                       {"version", wheel.version.to_string()},
                       {"key", record.key},
                       {"wheel", wheel.path.string()},
                       {"origin", provenance_name(wheel.provenance)},
                       {"sha256", record.sha256},
                       {"code", record.code},
                       {"commit", text_or_null(record.commit)}});
}

BuildOptions read_build_options(const BuildFlags& flags) {
  BuildOptions options{.yes = flags.yes,

                       .rebuild = flags.rebuild,
                       .python = interpreter_for_uv(flags.python)};
  if (const auto text = flags.jobs) {
    const std::uint64_t jobs = parse_number(*text).value_or(0);
    if (jobs < 1 || jobs > 4096) throw Error(fmt::format("--jobs must be from 1 to 4096, not `{}`", *text));
    options.jobs = static_cast<int>(jobs);
  }
  return options;
}

int run_build(const BuildFlags& flags, Terminal& terminal) {
  const BuildOptions options = read_build_options(flags);
  const Project project = load_project(flags.directory(), flags.network);
  const auto choice = choose_build_target(project, flags.target);
  if (const Refusal* refusal = std::get_if<Refusal>(&choice)) return terminal.refuse(*refusal);
  const LockedTarget& target = *std::get<const LockedTarget*>(choice);
  const Lock& lock = project.lock.value();

  std::vector<Json> builds;
  if (flags.dry_run) {
    for (const BuildPreview& preview : preview_builds(project, lock, target, options, terminal)) {
      if (!flags.json) {
        terminal.print_report((builds.empty() ? "" : "\n") + build_needs_text(preview, target.target.name));
        terminal.print(build_commands_text(preview));
      }
      builds.push_back(build_preview_json(preview));
    }
  } else {
    // Better to hear of a folder that cannot be made before the build than after it.
    if (flags.out) fs::create_directories(*flags.out);
    auto result = ensure_recipes_built(project, lock, target, options, terminal);
    if (const Refusal* refusal = std::get_if<Refusal>(&result)) return terminal.refuse(*refusal);
    auto& wheels = std::get<std::vector<BuiltWheel>>(result);
    if (flags.out) hand_out_wheels(wheels, *flags.out, terminal);
    for (const BuiltWheel& wheel : wheels) {
      if (wheel.provenance == BuiltWheel::Provenance::cached) {
        terminal.step(fmt::format("{} {} is already built", wheel.package, wheel.version.to_string()));
      }
      if (!flags.json) terminal.print(wheel.path.string() + "\n");
      builds.push_back(built_wheel_json(wheel));
    }
  }
  if (builds.empty()) terminal.step(fmt::format("Nothing to build: {} locks no recipe", target.target.name));
  if (flags.json) terminal.print_json(Json::object({{"target", target.target.name}, {"builds", builds}}));
  return exit_success;
}

}  // namespace

Command build_command() {
  const auto flags = std::make_shared<BuildFlags>();
  return {
      .name = "build",
      .summary = "Build a target's locked recipes into the wheel cache",
      .example = "gpustack build --target gb10 --dry-run",
      .options =
          {{"--target", "Build for this target, not this machine's", &flags->target, takes::target()},
           {"--dry-run", "Print the prerequisites and exact commands, and build nothing", &flags->dry_run},
           {"--out", "Also copy the wheels to this folder, for `sync --find-links`", &flags->out,
            takes::folder()},
           {"--yes,-y", "Start a long build without asking", &flags->yes},
           {"--jobs,-j", "Compile this many files at once, whatever memory is free", &flags->jobs, {"N"}},
           {"--rebuild", "Start over, even if the wheel is cached or half built", &flags->rebuild},
           {"--python,-p", "Build with this interpreter", &flags->python, takes::python()},
           {"--json", "Print the result as JSON", &flags->json}},
      .action = {flags, run_build}};
}

}  // namespace gpustack
