#include "workflows/lock/lock.h"

#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "recipes/format/recipe_files.h"
#include "recipes/offers.h"
#include "resolver/resolve.h"
#include "system/files.h"
#include "system/heap.h"
#include "system/sha256.h"
#include "uv/plan/plan.h"
#include "uv/run_lock.h"
#include "uv/verify_lock.h"
#include "workflows/lock/requests.h"

namespace gpustack {
namespace {

constexpr std::string_view marker_hint =
    "for a stack each, give one a line such as marker = \"'64k' in platform_release\" (see `uname -r` on "
    "each "
    "machine)";

std::string inputs_of(const Project& project) {
  const std::string recipes = recipes_digest(project.root);
  return recipes.empty() ? project.inputs : sha256(project.inputs + recipes);
}

/// Built-in recipes change with gpustack itself, which no digest of the project's files shows.
std::optional<std::string> find_changed_recipe(const Project& project, const Lock& lock) {
  for (const LockedTarget& target : lock.targets) {
    for (const LockedPackage& package : target.packages) {
      if (!package.is_built_by_gpustack()) continue;
      if (!contains(recipe_packages(project.root), package.name) ||
          load_recipe(project.root, package.name).digest != package.recipe_digest) {
        return package.name;
      }
    }
  }
  return std::nullopt;
}

Upgrades upgrades_of(const LockOptions& options) {
  Upgrades upgrades{.all = options.upgrade};
  for (const std::string& text : options.upgrade_packages) {
    Requirement& upgrade = upgrades.packages.emplace_back(Requirement::parse(text));
    upgrade.name = expand_short_name(upgrade.name);
  }
  return upgrades;
}

/// Takes in the solution for extras or groups that conflict with the first selection.
void merge_selection(Solution other, Solution& solution) {
  for (std::size_t index = 0; index < other.packages.size(); ++index) {
    LockedPackage& package = other.packages[index];
    const auto place = std::ranges::lower_bound(solution.packages, package.name, {}, &LockedPackage::name);
    if (place != solution.packages.end() && place->name == package.name) {
      place->varies |= place->version != package.version;
      append(place->stands_in_for, package.stands_in_for);
      sort_unique(place->stands_in_for);
      continue;
    }
    solution.metadata.insert(solution.metadata.begin() + (place - solution.packages.begin()),
                             std::move(other.metadata[index]));
    solution.packages.insert(place, std::move(package));
  }
}

/// Selections that conflict may differ in ordinary packages, but share one GPU stack.
std::variant<Solution, Refusal> solve_group(const TargetGroup& group, const Request& request,
                                            std::span<const Request> upcoming, Catalog& catalog) {
  auto outcome = resolve(request, catalog, upcoming);
  for (const std::vector<Requirement>& selection : group.other_selections) {
    Solution* solution = std::get_if<Solution>(&outcome);
    if (solution == nullptr) break;
    Request other = request;
    other.requirements = selection;
    for (const LockedPackage& package : solution->packages) {
      other.preferences[package.name] = {package.version, "", package.index, package.is_built_by_gpustack()};
      if (package.is_pinned)
        other.constraints.push_back(
            {package.name, {}, Specifiers::parse("===" + package.version.to_string())});
    }
    auto more = resolve(other, catalog);
    if (Refusal* refusal = std::get_if<Refusal>(&more)) {
      refusal->hints.emplace_back(
          "extras and groups that `tool.uv.conflicts` keeps apart still share one GPU stack on a target");
      return more;
    }
    merge_selection(std::get<Solution>(std::move(more)), *solution);
  }
  if (Refusal* refusal = std::get_if<Refusal>(&outcome); refusal != nullptr && request.targets.size() > 1) {
    refusal->hints.push_back(fmt::format(
        "no marker tells these targets apart, so they need one stack that fits them all; {}", marker_hint));
  }
  return outcome;
}

void fill_in_hashes(const Project& project, IndexCatalog& catalog, Solution& solution) {
  for (LockedPackage& package : solution.packages) {
    const bool is_direct_download = package.is_users_source() && package.url.starts_with("http");
    if (!package.sha256.empty() || (package.index.empty() && !is_direct_download)) continue;
    for (std::size_t target = 0; project.lock && target < project.lock->targets.size(); ++target) {
      const LockedPackage* old = project.lock->targets[target].find(package.name);
      if (old != nullptr && old->url == package.url) package.sha256 = old->sha256;
    }
    if (package.sha256.empty()) {
      package.sha256 =
          catalog.sha256_of({.name = url_file_name(package.url), .url = package.url, .size = package.size});
    }
    if (package.is_built_by_gpustack()) package.recipe_pin = package.sha256;
  }
}

/// Each note once, with its targets where they are not all.
void report_notes(const std::vector<Request>& requests, const std::vector<Solution>& solutions,
                  Reporter& reporter) {
  std::vector<std::pair<const Note*, std::vector<std::string>>> merged;
  std::size_t target_count = 0;
  for (std::size_t group = 0; group < solutions.size(); ++group) {
    target_count += requests[group].targets.size();
    for (const Note& note : solutions[group].notes) {
      auto same =
          std::ranges::find_if(merged, [&](const auto& known) { return known.first->text == note.text; });
      if (same == merged.end()) same = merged.insert(same, {&note, {}});
      for (const Target& target : requests[group].targets) same->second.push_back(target.name);
    }
  }
  for (const auto& [note, names] : merged) {
    const std::string text =
        names.size() >= target_count ? note->text : fmt::format("{}: {}", join(names, ", "), note->text);
    Note{note->level, text, note->hints}.tell(reporter);
  }
}

void report_shared_cuda(const std::vector<Target>& targets, Reporter& reporter) {
  const auto [oldest, newest] = std::ranges::minmax_element(targets, {}, &Target::cuda);
  if (oldest->cuda == newest->cuda) return;
  reporter.note(fmt::format("{} gets the CUDA {} stack of {}, as no marker tells them apart", newest->name,
                            oldest->cuda.to_string(), oldest->name),
                {std::string(marker_hint)});
}

/// A name that matches nothing is most likely misspelt.
void report_idle_names(const Project& project, const Upgrades& upgrades, const Lock& lock,
                       Reporter& reporter) {
  std::vector<std::string> known;
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages)
      known.insert(known.end(), {package.name, family_of(package.name)});
  }
  const auto report = [&](std::string_view setting, const std::string& name) {
    const PackageList named(std::set{name});
    if (std::ranges::any_of(known, [&](const std::string& package) { return named.covers(package); })) return;
    std::vector<std::string> hints;
    if (const auto nearest = nearest_spelling(name, known))
      hints.push_back(fmt::format("did you mean `{}`?", *nearest));
    reporter.warning(fmt::format("{} names `{}`, which no target has", setting, name), hints);
  };
  for (const std::string& name : project.manifest.allow_cpu.as_written()) report("allow-cpu", name);
  for (const std::string& name : project.manifest.assume_fit.as_written()) report("assume-fit", name);
  for (const Requirement& upgrade : upgrades.packages) report("--upgrade-package", upgrade.name);
}

Lock assemble_lock(const Project& project, const std::vector<Solution>& solutions) {
  Lock lock{.inputs = inputs_of(project)};
  for (std::size_t group = 0; group < solutions.size(); ++group) {
    for (const Target& target : project.groups[group].request.targets) {
      lock.targets.push_back({target, project.groups[group].stack_marker, solutions[group].packages});
    }
  }
  // As it will be read back.
  std::ranges::sort(lock.targets, [](const LockedTarget& left, const LockedTarget& right) {
    return left.target.name < right.target.name;
  });
  return lock;
}

}  // namespace

std::variant<Lock, Refusal> lock_project(const Project& project, const LockOptions& options,
                                         Reporter& reporter) {
  prefer_huge_pages();
  const Upgrades upgrades = upgrades_of(options);
  HttpClient http(project.http, reporter);
  IndexCatalog catalog(http, reporter, {project.root, project.manifest.pypi_url});

  std::vector<Request> requests;
  for (const TargetGroup& group : project.groups) {
    requests.push_back(complete_request(project, group, upgrades, catalog));
    requests.back().inspect = options.inspect;
  }
  std::vector<Solution> solutions;
  for (std::size_t group = 0; group < requests.size(); ++group) {
    reporter.status("Solving for " + requests[group].targets.front().name);
    auto outcome =
        solve_group(project.groups[group], requests[group], std::span(requests).subspan(group + 1), catalog);
    if (Refusal* refusal = std::get_if<Refusal>(&outcome)) return std::move(*refusal);
    solutions.push_back(std::get<Solution>(std::move(outcome)));
    fill_in_hashes(project, catalog, solutions.back());
  }
  Lock lock = assemble_lock(project, solutions);
  const std::vector<UvStack> stacks = uv_stacks(project, lock, requests, solutions);
  const UvFiles uv_files =
      plan_uv_files(project, lock, stacks, survey_indexes(project, lock, stacks, catalog));
  reporter.status("");

  for (const LockedTarget& locked : lock.targets) {
    reporter.step(fmt::format("Resolved {} for {} (CUDA {}, Python {})",
                              count_of(locked.packages.size(), "package"), locked.target.name,
                              locked.target.cuda.to_string(), locked.target.platform.python.to_string()));
  }
  for (const Request& request : requests) report_shared_cuda(request.targets, reporter);
  report_idle_names(project, upgrades, lock, reporter);
  report_notes(requests, solutions, reporter);
  for (const Note& note : uv_files.notes) note.tell(reporter);
  if (options.dry_run) return lock;

  write_file(project.root / lock_file_name, format_lock(lock, project.root));
  write_uv_files(project, uv_files);
  if (options.runs_uv) {
    run_uv_lock(project, lock, options.python, reporter);
  }
  return lock;
}

std::optional<std::string> find_staleness(const Project& project) {
  const auto staleness = find_staleness_without_uv_lock(project);
  return staleness ? staleness : find_uv_lock_drift(project, *project.lock);
}

std::optional<std::string> find_staleness_without_uv_lock(const Project& project) {
  if (!project.lock) return fmt::format("there is no {}", lock_file_name);
  if (project.lock->inputs != inputs_of(project)) {
    return fmt::format(
        "{} is out of date: the manifest, the project's requirements or its recipes have changed",
        lock_file_name);
  }
  if (const auto package = find_changed_recipe(project, *project.lock)) {
    return fmt::format("{} is out of date: this gpustack's recipe for {} is not the one that was locked",
                       lock_file_name, *package);
  }
  return find_uv_files_drift(project, *project.lock);
}

}  // namespace gpustack
