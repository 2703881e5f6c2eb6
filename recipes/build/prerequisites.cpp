#include "recipes/build/prerequisites.h"

#include "base/text.h"
#include "recipes/build/jobs.h"
#include "recipes/format/toolchain.h"
#include "system/files.h"
#include "system/host.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

using PrerequisiteState = Prerequisite::State;

PrerequisiteState state_of_presence(bool is_present) {
  return is_present ? PrerequisiteState::present : PrerequisiteState::missing;
}

std::string package_manager_here() { return !find_program("apt-get") && find_program("dnf") ? "dnf" : "apt"; }

class BuildSetupFinder {
 public:
  BuildSetupFinder(const BuildRequest& request, bool is_here)
      : request_(request), setup_{.is_here = is_here} {}

  BuildSetup run() {
    if (this_host().cpu != request_.identity.cpu) {
      setup_.prerequisites.push_back(
          {.name = fmt::format("an {} machine", request_.identity.cpu),
           .state = PrerequisiteState::missing,
           .detail = "this one is " + this_host().cpu,
           .cure = "build on the target, which needs no GPU for it; `build --out DIR` there and "
                   "`sync --find-links DIR` share the result"});
    }
    if (request_.recipe.needs_toolkit()) check_toolkit();
    check_compiler();
    check_python();
    const auto& common = known_toolchain().prerequisites;
    if (request_.source.kind == RecipeSource::Kind::git) check_system(common.at("git"));

    for (SystemPrerequisite need : request_.recipe.prerequisites) {
      if (!need.when.holds(request_.situation(setup_.toolkit.kind()))) continue;
      for (const auto& [name, known] : common) {
        if (known.program == need.program && known.header == need.header) {
          need.packages.insert(known.packages.begin(), known.packages.end());
        }
      }
      check_system(need);
    }
    check_memory();
    return setup_;
  }

 private:
  Prerequisite& add(std::string name, const SystemPrerequisite& need = {}) {
    Placeholders values = request_.placeholders();
    values["cuda_dashed"] = replace_all(request_.identity.cuda.to_string(), ".", "-");
    Prerequisite added{.name = std::move(name)};
    for (const auto& [manager, names] : need.packages)
      added.packages[manager] = fill_placeholders(names, values);
    return setup_.prerequisites.emplace_back(added);
  }

  void check_toolkit() {
    const ToolkitChoice choice = choose_toolkit(request_, setup_.is_here);
    setup_.toolkit = choice.toolkit;
    Prerequisite& toolkit = add(fmt::format("the CUDA {} toolkit", request_.identity.cuda.to_string()),
                                known_toolchain().prerequisites.at("toolkit"));
    std::vector<std::string> details = choice.passed_over;
    if (choice.is_usable) {
      toolkit.state = PrerequisiteState::present;
      details.insert(details.begin(),
                     choice.toolkit.is_from_wheels ? "from NVIDIA's wheels" : choice.toolkit.root.string());
    } else {
      if (setup_.is_here) toolkit.state = PrerequisiteState::missing;
      toolkit.cure =
          "the toolkit comes from NVIDIA's package repository; on a cluster, load its module or set "
          "CUDA_HOME";
    }
    if (!choice.toolkit.borrowed.empty())
      details.push_back(list_in_words(choice.toolkit.borrowed) + " from NVIDIA's wheels");
    toolkit.detail = join(details, "; ");
  }

  void check_compiler() {
    SystemPrerequisite need = known_toolchain().prerequisites.at("compiler");
    const std::string chosen = environment_variable("CXX").value_or(need.program);
    for (const std::string_view word : split(chosen, ' ')) {
      if (!word.empty()) compiler_.emplace_back(word);
    }
    setup_.compiler_command = compiler_;
    if (!compiler_.empty()) need.program = compiler_[0];
    check_system(need);
    if (setup_.prerequisites.back().state != PrerequisiteState::present) compiler_.clear();
    if (compiler_.empty()) return;
    setup_.compiler = split(run_compiler({"--version"}).output, '\n')[0];
    check_gcc_version(setup_.prerequisites.back());
  }

  /// Other vendors' compilers give the GCC whose library they use. Clang gives none that means anything.
  void check_gcc_version(Prerequisite& compiler) const {
    Specifiers for_torch;
    const std::optional<Version> torch = request_.situation("").torch;
    for (const auto& [torches, gcc] : known_toolchain().gcc_by_torch) {
      if (request_.recipe.links_torch && torch && torches.contains(*torch)) for_torch = gcc;
    }
    if (for_torch.empty() && request_.recipe.gcc.empty()) return;
    const std::string test = "#ifndef __clang__\n__GNUC__ . __GNUC_MINOR__\n#endif\n";
    const auto version = Version::parse(
        replace_all(std::string(trim(run_compiler({"-E", "-P", "-x", "c++", "-"}, test).output)), " ", ""));
    for (const Specifiers& bounds : {request_.recipe.gcc, for_torch}) {
      if (!version || bounds.contains(*version)) continue;
      compiler = {.name = "g++" + bounds.to_string(),
                  .state = PrerequisiteState::missing,
                  .detail = fmt::format("{} is GCC {}", compiler_[0], version->to_string()),
                  .cure = "install such a GCC or load its module, and name it in CC and CXX"};
      return;
    }
  }

  ProcessResult run_compiler(const std::vector<std::string>& arguments, std::string input = {}) const {
    Process process{.arguments = compiler_, .input = std::move(input)};
    append(process.arguments, arguments);
    return run_process(process);
  }

  void check_python() {
    const std::string version = request_.identity.python.to_string();
    setup_.python = version;
    Prerequisite& python = add(request_.identity.base.empty() ? "Python " + version : "the base");
    if (!setup_.is_here) return;
    if (!request_.identity.base.empty() && !request_.base) {
      python.state = PrerequisiteState::missing;
      python.cure = "build in the image, or with the module loaded";
      return;
    }
    const ProcessResult found = run_process(
        uv_on_project({.root = request_.project_root},
                      {"python", "find", "--no-project", "--",
                       request_.base ? request_.base->python.string() : request_.python.value_or(version)}));
    if (found.status != 0) {
      const bool may_download =
          !request_.python && !request_.indexes.offline &&
          environment_variable("UV_PYTHON_DOWNLOADS").value_or("automatic").starts_with("auto");
      python.state = state_of_presence(may_download);
      python.detail = may_download ? "uv will download it" : "";
      python.cure = "uv python install " + version;
      return;
    }
    setup_.python = python.detail = (request_.project_root / trim(found.output)).string();
    const std::string answer =
        run_process(
            {.arguments = {setup_.python, "-IB", "-c",
                           "import sysconfig as s; print(s.get_python_version(), s.get_path('include'))"}})
            .output;
    python.state = state_of_presence(answer.starts_with(version + " "));
    if (python.state == PrerequisiteState::present) {
      python_headers_ = trim(answer.substr(version.size()));
    } else {
      python.detail += " is another version";
      python.cure = "name a Python " + version + " with --python";
    }
  }

  void check_system(const SystemPrerequisite& need) {
    Prerequisite& added = add(need.program + need.header, need);
    if (!setup_.is_here) return;
    if (!need.program.empty()) {
      const auto found = find_program(need.program);
      added.state = state_of_presence(found.has_value());
      added.detail = found.value_or("").string();
    } else if (need.header == known_toolchain().prerequisites.at("python").header) {
      if (!python_headers_.empty()) added.state = state_of_presence(exists(python_headers_ / need.header));
    } else if (compiler_.empty()) {
      added.state = state_of_presence(exists(fs::path("/usr/include") / need.header));
    } else {
      // Only the compiler knows every folder that it searches.
      const std::string test = fmt::format("#if !__has_include(<{}>)\n#error\n#endif\n", need.header);
      added.state = state_of_presence(run_compiler({"-E", "-x", "c++", "-"}, test).status == 0);
    }
  }

  void check_memory() {
    const std::uint64_t per_job = request_.recipe.memory_per_job *
                                  std::min<std::uint64_t>(request_.recipe.threads, request_.code.size());
    BuildLimits limits = read_build_limits();
    const auto& variables = request_.recipe.settings.variables;
    if (const auto cap =
            variables.contains("MAX_JOBS") ? parse_number(variables.at("MAX_JOBS")) : std::nullopt;
        cap > 0U)
      limits.cores = static_cast<int>(std::min(*cap, static_cast<std::uint64_t>(limits.cores)));
    const int fitting = jobs_within(limits, per_job);
    setup_.jobs = request_.jobs.value_or(std::max(fitting, 1));
    Prerequisite& memory = add(size_in_words(per_job) + " of memory for each job");
    if (!setup_.is_here || !limits.memory) return;
    memory.state = state_of_presence(fitting > 0 || request_.jobs);
    memory.detail = size_in_words(*limits.memory) + " is free";
    memory.cure = "free or ask for more memory; `gpustack build --jobs 1` tries with what there is";
  }

  const BuildRequest& request_;
  BuildSetup setup_;
  std::vector<std::string> compiler_;
  fs::path python_headers_;
};

}  // namespace

std::optional<MajorMinor> glibc_that_must_run(const BuildIdentity& identity) {
  const Host host = this_host();
  return host.cpu == identity.cpu ? MajorMinor::parse(host.glibc) : std::nullopt;
}

BuildSetup find_build_setup(const BuildRequest& request) {
  BuildSetup setup = BuildSetupFinder(request, this_host().cpu == request.identity.cpu).run();
  setup.package_managers = {package_manager_here()};
  return setup;
}

BuildSetup preview_build_setup(const BuildRequest& request, const Target& target) {
  const auto& by_glibc = known_toolchain().package_managers;
  const std::string glibc = target.platform.glibc.to_string();
  const auto known = target.glibc_is_known ? by_glibc.find(glibc) : by_glibc.end();
  const Host host = this_host();
  const bool is_other_system = known != by_glibc.end() && known->second != package_manager_here() &&
                               glibc != host.glibc && !request.base;
  if (host.cpu == request.identity.cpu && !is_other_system) return find_build_setup(request);
  BuildSetup setup = BuildSetupFinder(request, /*is_here=*/false).run();
  setup.package_managers =
      known != by_glibc.end() ? std::vector{known->second} : std::vector<std::string>{"dnf", "apt"};
  if (host.cpu == request.identity.cpu) {
    setup.prerequisites.insert(setup.prerequisites.begin(), {.name = "a machine with glibc " + glibc,
                                                             .detail = "this one has " + host.glibc});
  }
  return setup;
}

std::vector<std::string> prerequisite_cures(const BuildSetup& setup) {
  std::vector<std::string> cures;
  for (const std::string& manager : setup.package_managers) {
    std::vector<std::string> packages;
    for (const Prerequisite& need : setup.prerequisites) {
      if (need.state != PrerequisiteState::present && need.packages.contains(manager))
        packages.push_back(need.packages.at(manager));
    }
    sort_unique(packages);
    if (packages.empty()) continue;
    const std::string command = fmt::format("{} install {}", manager, join(packages, " "));
    // The users of a cluster have no sudo.
    cures.push_back(setup.is_here ? "sudo " + command
                    : cures.empty()
                        ? fmt::format("on the target, load their modules, or have root run `{}`", command)
                        : fmt::format("where it has {} instead, that is `{}`", manager, command));
  }
  for (const Prerequisite& need : setup.prerequisites) {
    if (need.state != PrerequisiteState::present && !need.cure.empty()) append_once(cures, need.cure);
  }
  return cures;
}

}  // namespace gpustack
