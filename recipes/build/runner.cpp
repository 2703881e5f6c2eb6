#include "recipes/build/runner.h"

#include <fnmatch.h>

#include "base/dates.h"
#include "base/text.h"
#include "recipes/build/actions.h"
#include "recipes/build/inspection.h"
#include "recipes/format/toolchain.h"
#include "system/files.h"
#include "system/host.h"

namespace gpustack {
namespace {

class BuildRun {
 public:
  BuildRun(const BuildRequest& request, Reporter& reporter)
      : request_(request),
        reporter_(reporter),
        name_(request.identity.name()),
        setup_(find_build_setup(request)),
        plan_(plan_build(request, setup_)),
        log_path_(plan_.work / "build.log") {}

  std::variant<fs::path, Refusal> run(bool starts_over, HttpClient& http) {
    const auto start = std::chrono::steady_clock::now();
    const std::size_t done = prepare_work_folder(starts_over);
    reporter_.step(fmt::format("{} {} for {} with {} (log: {})", done == 0 ? "Building" : "Resuming", name_,
                               GpuCode{request_.code}.to_string(),
                               count_of(static_cast<std::size_t>(setup_.jobs), "job"), log_path_.string()));
    try {
      run_steps(done, http);
    } catch (const Error& fault) {
      std::vector<std::string> hints = fault.hints();
      hints.push_back("the whole log is " + log_path_.string());
      hints.emplace_back(
          "the same command resumes this build, and `gpustack build --rebuild` starts it over");
      throw Error(fmt::format("cannot build {}: {}", name_, fault.what()), hints);
    }
    auto result = keep_wheel();
    reporter_.status("");
    if (std::holds_alternative<fs::path>(result)) {
      reporter_.step(
          fmt::format("Built {} in {}", name_, duration_in_words(std::chrono::steady_clock::now() - start)));
    }
    return result;
  }

 private:
  std::string toolkit_in_words() const {
    if (!request_.recipe.needs_toolkit()) return {};
    return fmt::format("CUDA {} ({})", setup_.toolkit.version.to_string(), setup_.toolkit.kind());
  }

  void record_progress(std::size_t done) const { write_file(plan_.work / "progress", std::to_string(done)); }

  /// Returns how many steps are done. Objects from another toolchain must not be linked with new ones.
  std::size_t prepare_work_folder(bool starts_over) const {
    std::string toolchain = join({toolkit_in_words(), setup_.toolkit.root.string(), setup_.compiler}, "\n");
    for (const BuildStep& step : plan_.steps) toolchain += "\n" + step.name;
    const bool has_python = exists(plan_.work / "tools/bin/python");
    if (starts_over || !has_python || read_file_if_present(plan_.work / "toolchain") != toolchain) {
      remove_all(plan_.work);
    }
    write_file(plan_.work / "toolchain", toolchain);
    // Ends uv's search for settings, in case the cache lies inside a project.
    write_file(plan_.work / "uv.toml", "");
    create_directories(plan_.work / "out");
    return parse_number(read_file_if_present(plan_.work / "progress").value_or("")).value_or(0);
  }

  void run_steps(std::size_t done, HttpClient& http) const {
    std::vector<KnownCure> cures = request_.recipe.cures;
    for (const KnownCure& cure : known_toolchain().cures) {
      if (find_by(cures, &KnownCure::sign, cure.sign) == nullptr) cures.push_back(cure);
    }
    BuildLog log(log_path_, cures, reporter_);
    const auto commands = describe_plan(plan_);
    for (std::size_t at = done; at < plan_.steps.size(); ++at) {
      const BuildStep& step = plan_.steps[at];
      log.start_step(fmt::format("{}: {}", name_, step.name), commands[at]);
      if (const int status = perform_step(step, http, log)) {
        throw step_failure(fmt::format("the step \"{}\"", step.name), status, log);
      }
      record_progress(at + 1);
    }
  }

  std::string source_commit() const {
    if (request_.source.kind != RecipeSource::Kind::git) return {};
    // The checkout is detached, so this file holds the commit itself.
    return std::string(trim(read_file_if_present(plan_.source / ".git/HEAD").value_or("")));
  }

  std::variant<fs::path, Refusal> keep_wheel() const {
    std::vector<fs::path> wheels = wheels_in_folder(plan_.wheel.parent_path());
    std::erase_if(wheels, [&](const fs::path& wheel) {
      return fnmatch(plan_.wheel.filename().c_str(), wheel.filename().c_str(), 0) != 0;
    });
    if (wheels.size() != 1) {
      record_progress(plan_.preparations);
      throw Error(fmt::format("the build of {} left {} at {}", name_, count_of(wheels.size(), "wheel"),
                              plan_.wheel.string()),
                  {"the recipe's `wheel` must match exactly one", "the whole log is " + log_path_.string()});
    }
    reporter_.status(name_ + ": inspect the wheel");
    const auto verdict = inspect_built_wheel(wheels[0], request_);
    if (const Refusal* refusal = std::get_if<Refusal>(&verdict)) {
      Refusal rejected{fmt::format("the wheel built for {} is rejected: it {}", name_, refusal->message),
                       refusal->hints};
      rejected.hints.push_back(
          fmt::format("it is at {}, and its log at {}", wheels[0].string(), log_path_.string()));
      rejected.hints.emplace_back("`gpustack build --rebuild` starts over");
      return rejected;
    }
    const auto& [facts, remark] = std::get<AcceptedWheel>(verdict);
    if (!remark.empty()) reporter_.note(fmt::format("{} {}", name_, remark), {});
    fs::path stored = store_built_wheel(request_.identity, wheels[0],
                                        {.commit = source_commit(),
                                         .toolkit = toolkit_in_words(),
                                         .compiler = setup_.compiler,
                                         .code = facts.general.to_string(),
                                         .glibc = facts.glibc});
    write_file(stored.parent_path() / "build.log", read_file(log_path_));
    std::error_code left_for_cache_prune;
    remove_all(plan_.work, left_for_cache_prune);
    return stored;
  }

  const BuildRequest& request_;
  Reporter& reporter_;
  std::string name_;
  BuildSetup setup_;
  BuildPlan plan_;
  fs::path log_path_;
};

}  // namespace

std::variant<fs::path, Refusal> build_wheel(const BuildRequest& request, bool starts_over, HttpClient& http,
                                            Reporter& reporter) {
  const fs::path work = work_folder(request.identity);

  // Two builds at once would each count on all the free memory.
  const FileLock machine(work.parent_path() / fmt::format("host-{}.lock", this_host().name), &reporter);
  const FileLock same_build(work.string() + ".lock", &reporter);
  if (!starts_over) {
    if (auto built = find_built_wheel(request.identity, glibc_that_must_run(request.identity))) return *built;
  }
  return BuildRun(request, reporter).run(starts_over, http);
}

}  // namespace gpustack
