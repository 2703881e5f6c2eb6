#include "workflows/base/find_base.h"

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "runtime/machine/machine.h"
#include "system/files.h"
#include "system/host.h"
#include "system/process/process.h"
#include "workflows/base/stocktaking.h"
#include "workflows/environment_choice.h"

namespace gpustack {
namespace {

std::string differences_in_words(const std::vector<std::string>& texts) {
  return join(first_few(texts, 4), "; ");
}

/// The lock keeps it, or leaves to it a library that a locked package loads.
bool is_relied_on(const std::string& name, const LockedTarget& locked) {
  if (const LockedPackage* package = locked.find(name)) return package->is_of_base();
  return std::ranges::any_of(locked.packages, [&](const LockedPackage& package) {
    return package.gpu && package.gpu->needed_libraries &&
           std::ranges::any_of(*package.gpu->needed_libraries, [&](const std::string& soname) {
             const auto provider = library_provider(soname, locked.target.cuda.major);
             return provider && provider->name == name;
           });
  });
}

std::vector<fs::path> folders_with_packages(const PythonEnvironment& environment) {
  std::vector<fs::path> folders = environment.site_folders;
  std::erase_if(folders, [&](const fs::path& folder) {
    return std::ranges::none_of(environment.distributions, [&](const Distribution& distribution) {
      return distribution.info.parent_path() == folder;
    });
  });
  return folders;
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return *fs::relative(fs::absolute(path), fs::absolute(folder)).begin() != "..";
}

/// Each folder of PATH has one at most, and several may lead to the same.
std::vector<fs::path> pythons_on_path(const fs::path& but_in, MajorMinor version) {
  std::vector<fs::path> pythons;
  std::set<fs::path> folders;
  for (const std::string& folder : words_of_variable("PATH", ':')) {
    std::error_code absent;
    if (!folders.insert(fs::canonical(folder, absent)).second || absent || lies_in(folder, but_in)) continue;
    for (const std::string& name :
         {"python" + version.to_string(), std::string("python3"), std::string("python")}) {
      if (!find_program(fs::absolute(fs::path(folder) / name))) continue;
      pythons.push_back(fs::absolute(fs::path(folder) / name));
      break;
    }
  }
  return pythons;
}

/// A user site is found only under variables that may be gone by now, so its folders are as they were found.
PythonEnvironment base_beneath(const fs::path& environment) {
  const std::optional<BaseLocation> base = read_environment(environment).base;
  if (!base) throw Error("it has no base");
  return with_folders(ask_for_environment(base->python), base->folders);
}

}  // namespace

BaseVerdict judge_base(const PythonEnvironment& base, const Manifest& manifest, const LockedTarget& locked) {
  const ManifestTarget& entry = *manifest.find_target(locked.target.name);
  std::vector<std::string> faults;
  std::vector<std::string> doubts;
  for (const auto& [name, text] : compare_with_inventory(base, *entry.target.base)) {
    if (name.empty() || name == torch_name()) {
      faults.insert(faults.begin(), text);
    } else {
      (is_relied_on(name, locked) ? faults : doubts).push_back(text);
    }
  }
  const std::string record_again = fmt::format(
      "`{}`", shell_words({"gpustack", "init", "--base", base.python, "--target", locked.target.name}));
  if (!faults.empty()) {
    Refusal fault{fmt::format("{} is not the base that {} records: {}", base.python.string(), entry.base_file,
                              differences_in_words(faults)),
                  {"load the module, or use the image, that it was recorded with; where its Python is not on "
                   "PATH, name that with "
                   "`gpustack sync --python`"}};
    if (base.find(torch_name()) != nullptr || entry.target.base->find(torch_name()) == nullptr)
      fault.hints.push_back(
          fmt::format("to move the project to this one, run {}, and lock again", record_again));
    return {.fault = fault};
  }
  if (doubts.empty()) return {};
  return {.doubt = Refusal{
              fmt::format("the base differs from {} in packages that the lock does not take from it: {}",
                          entry.base_file, differences_in_words(doubts)),
              {"to record that, run " + record_again}}};
}

std::variant<BaseLocation, Refusal> find_base(const Project& project, const LockedTarget& locked,
                                              const std::optional<std::string>& python, Reporter& reporter) {
  const fs::path own = environment_of_project(project.root);
  // Of those that differ, one with torch is the likeliest to be meant.
  const auto rank_of = [](const BaseVerdict& verdict, const PythonEnvironment& base) {
    return std::tuple(!verdict.fault, !verdict.doubt, base.find(torch_name()) != nullptr);
  };
  std::optional<std::pair<BaseVerdict, PythonEnvironment>> best;
  const auto consider = [&](const PythonEnvironment& base) {
    BaseVerdict verdict = judge_base(base, project.manifest, locked);
    if (!best || rank_of(verdict, base) > rank_of(best->first, best->second))
      best.emplace(std::move(verdict), base);
  };
  if (python) {
    consider(ask_for_environment(*python));
  } else {
    std::vector<fs::path> candidates = pythons_on_path(own, locked.target.platform.python_version());
    candidates.insert(candidates.begin(), own);
    for (const fs::path& candidate : candidates) {
      try {
        consider(candidate == own ? base_beneath(own) : ask_for_environment(candidate));
      } catch (const Error&) {
        // Such as a shim of pyenv's that leads nowhere.
        continue;
      }
      if (!best->first.fault && !best->first.doubt) break;
    }
  }
  if (!best || best->first.fault) {
    // It was passed over above, and may be the very base.
    if (!python && fs::exists(own / "bin/python")) {
      const PythonEnvironment itself = read_environment(own);
      if (!itself.base && !judge_base(itself, project.manifest, locked).fault)
        refuse_own_environment(project.root, itself);
    }
    if (best) return *best->first.fault;
    return Refusal{fmt::format("{} has a base, and there is no Python on PATH", locked.target.name),
                   {"name the base's with `gpustack sync --python`"}};
  }
  const auto& [verdict, base] = *best;
  refuse_own_environment(project.root, base);
  if (verdict.doubt) reporter.warning(verdict.doubt->message, verdict.doubt->hints);
  return BaseLocation{base.python, folders_with_packages(base)};
}

void refuse_own_environment(const fs::path& root, const PythonEnvironment& base) {
  const fs::path own = environment_of_project(root);
  if (std::ranges::none_of(base.site_folders, [&](const fs::path& folder) { return lies_in(folder, own); }))
    return;
  throw Error(
      fmt::format("the base is in the project's own environment, {}, which a sync would empty", own.string()),
      {environment_variable("UV_PROJECT_ENVIRONMENT")
           ? "unset UV_PROJECT_ENVIRONMENT, or point it at a new folder"
           : "name the Python of the image or module itself"});
}

Refusal lack_of_base() {
  return {"the environment does not see its base, as when uv has made it anew", {"run `gpustack sync`"}};
}

void warn_of_lost_base(const fs::path& start, const PythonEnvironment& environment, Reporter& reporter) {
  if (environment.base && !std::ranges::all_of(environment.base->folders,
                                               [](const fs::path& folder) { return fs::exists(folder); })) {
    return reporter.warning(
        fmt::format("the packages of the base of {} are not here", environment.base->python.string()),
        {"use the image or the machine that has them, or run `gpustack sync`"});
  }
  const auto root = find_project_root(start);
  if (environment.base || !root || !is_project_environment(environment, *root)) return;
  // Most locks name no base, and are not worth parsing.
  const std::string text = read_file_if_present(*root / lock_file_name).value_or("");
  if (text.find("\nbase = ") == std::string::npos) return;
  const Host host = this_host();
  const Machine here{
      .cpu = host.cpu, .kernel_release = host.kernel_release, .kernel_version = host.kernel_version};
  for (const LockedTarget& locked : parse_lock(text, lock_file_name, *root).targets) {
    if (!locked.base.empty() &&
        locked.target.platform.python_version() == series_of(environment.python_version) &&
        locked.stack_marker.evaluate(marker_environment_here(here, locked.target.platform)))
      return reporter.warning(lack_of_base().message, lack_of_base().hints);
  }
}

}  // namespace gpustack
