#include "workflows/lock/lock.h"

#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "project/inputs_digest.h"
#include "recipes/offers.h"
#include "system/files.h"
#include "system/heap.h"
#include "system/sha256.h"
#include "uv/files.h"
#include "uv/verify_lock.h"
#include "workflows/build_scope.h"
#include "workflows/build_settings.h"
#include "workflows/lock/requests.h"
#include "workflows/lock/solve.h"
#include "workflows/lock/vet_settings.h"

namespace gpustack {
namespace {

constexpr std::string_view marker_hint =
    "for a stack each, give one a line such as marker = \"'64k' in platform_release\" (see `uname -r` on "
    "each "
    "machine)";

std::string inputs_of(const Project& project, int format_version) {
  const std::string inputs = digest_inputs(project, format_version);
  const std::string recipes = recipes_digest(project.root, format_version);
  return recipes.empty() ? inputs : sha256(inputs + recipes);
}

/// Built-in recipes change with gpustack itself, which no digest of the project's files shows. Nor does that
/// digest have the build settings or the sources' files, as they matter only to a recipe.
std::optional<std::string> find_changed_build(const Project& project, const Lock& lock) {
  for (const LockedTarget& target : lock.targets) {
    for (const LockedPackage& package : target.packages) {
      if (!package.is_built_by_gpustack()) continue;
      if ((!package.survey && !contains(recipe_packages(project.root), package.name)) ||
          recipe_in(project, package.name, package.survey).digest != package.recipe_digest) {
        return fmt::format("this gpustack's recipe for {}{} is not the one that was locked", package.name,
                           package.survey ? ", with the project's build settings," : "");
      }
      if (package.is_built_from_users_source() &&
          pin_of_local_source(project, package.url).value_or(package.recipe_pin) != package.recipe_pin)
        return fmt::format("the source of {} has changed", package.name);
    }
  }
  return std::nullopt;
}

/// A setup.py may require packages by the torch that it finds, which only a solve can tell. So where one had
/// to be asked, the group is solved again with the torch of the last solve, until that stays the same.
std::variant<GroupSolution, Refusal> solve_with_backends(const Project& project, std::size_t group,
                                                         const Upgrades& upgrades,
                                                         std::vector<Request>& requests,
                                                         IndexCatalog& catalog) {
  constexpr int most_solves = 4;
  const TargetGroup& targets = project.groups[group];
  Request& request = requests[group];
  catalog.set_backend_target(std::nullopt);
  for (int solves = 1;; ++solves) {
    auto outcome =
        solve_group(project.workspace, targets, request, std::span(requests).subspan(group + 1), catalog);
    const GroupSolution* solved = std::get_if<GroupSolution>(&outcome);
    if (solved == nullptr || !(catalog.has_used_backend_target() || request.awaits_backends)) return outcome;
    const BackendTarget target = backend_target_of(request.targets, solved->solution.packages);
    if (target == catalog.backend_target()) return outcome;
    if (solves == most_solves)
      return Refusal{
          fmt::format(
              "a source's requirements change with each {0} that it is given, and then rule that one out",
              torch_name()),
          {fmt::format("pin {} in gpu-stack.toml", torch_name())}};
    catalog.set_backend_target(target);
    const bool inspects = request.inspect;
    request = complete_request(project, targets, upgrades, catalog);
    request.inspect = inspects;
  }
}

Upgrades upgrades_of(const LockOptions& options, const UvSettings& settings) {
  Upgrades upgrades{.all = options.upgrade || settings.upgrade, .packages = settings.upgrade_packages};
  for (const std::string& text : options.upgrade_packages) {
    Requirement& upgrade = upgrades.packages.emplace_back(Requirement::parse(text));
    upgrade.name = expand_short_name(upgrade.name);
  }
  return upgrades;
}

void fill_in_hashes(const Project& project, IndexCatalog& catalog, Solution& solution) {
  for (LockedPackage& package : solution.packages) {
    const bool is_direct_download = (package.is_users_source() || package.is_built_from_users_source()) &&
                                    package.url.starts_with("http");
    if (!package.sha256.empty() || (package.index.empty() && !is_direct_download)) continue;
    for (std::size_t target = 0; project.lock && target < project.lock->targets.size(); ++target) {
      const LockedPackage* old = project.lock->targets[target].find(package.name);
      if (old != nullptr && old->url == package.url) package.sha256 = old->sha256;
    }
    if (package.sha256.empty()) {
      package.sha256 =
          catalog.sha256_of({.name = package.file_name, .url = package.url, .size = package.size});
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

/// A first lock keeps uv.lock's release wherever it runs, though another may suit the target's CUDA better.
void note_adopted_cuda(const Request& request, Solution& solution) {
  const MajorMinor cuda = std::ranges::min(transformed(request.targets, &Target::cuda));
  for (const LockedPackage& package : solution.packages) {
    const auto kept = request.preferences.find(package.name);
    if (package.name != torch_name() || !package.gpu || package.gpu->cuda.value_or(cuda) <= cuda ||
        kept == request.preferences.end() || kept->second.version != package.version)
      continue;
    solution.notes.push_back(
        {.text = fmt::format("{} {} is kept from uv.lock; it is built for CUDA {}, and the target is CUDA {}",
                             package.name, package.version.to_string(), package.gpu->cuda->to_string(),
                             cuda.to_string()),
         .hints = {fmt::format("an upgrade never goes down; for an older release, run `gpustack lock "
                               "--upgrade-package {}==VERSION`",
                               package.name)}});
  }
}

void report_gpu_sections(const Project& project, const Lock& lock, Reporter& reporter) {
  for (const LockedTarget& locked : lock.targets) {
    const LockedTarget* old = find_locked_target(project.lock, locked.target.name);
    if (locked.sections.gpu.empty() || (old != nullptr && old->sections.gpu == locked.sections.gpu)) continue;
    const auto in_words = [&](const Selection& names, std::string_view conjunction) {
      return list_in_words(
          transformed(names, [&](const SectionName& name) { return describe(project.workspace, name); }),
          conjunction);
    };
    reporter.note(fmt::format("{} gets its torch with {}, and {} {} as you have it", locked.target.name,
                              in_words(locked.sections.gpu, "or"), in_words(locked.sections.cpu, "and"),
                              locked.sections.cpu.size() == 1 ? "stays" : "stay"),
                  {});
  }
}

/// The container's host, or a laptop, may look the same to uv. A marker shows that the user knows.
void report_new_bases(const Project& project, const Lock& lock, Reporter& reporter) {
  for (const LockedTarget& locked : lock.targets) {
    const LockedTarget* old = find_locked_target(project.lock, locked.target.name);
    if (locked.base.empty() || (old != nullptr && !old->base.empty()) || !locked.target.marker.empty())
      continue;
    const Platform& platform = locked.target.platform;
    reporter.note(
        fmt::format(
            "uv takes any {} Linux with Python {} for {}, and installs none of the base's packages there",
            platform.cpu, platform.python_version().to_string(), locked.target.name),
        {"such a machine without the base gets ordinary wheels under another Python, or once the target has "
         "a `marker`"});
  }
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
  for (const LockedTarget& locked : lock.targets) {
    if (locked.target.base) append(known, transformed(locked.target.base->packages, &BasePackage::name));
  }
  const BaseChoices& choices = project.manifest.base_choices;
  for (const std::string& name : choices.keep.as_written()) report("base-keep", name);
  for (const std::string& name : choices.replace.as_written()) report("base-replace", name);
  for (const std::string& name : choices.as_release.as_written()) report("base-as-release", name);
}

void report_nameless_links(const Lock& lock, Reporter& reporter) {
  for (const LockedTarget& locked : lock.targets) {
    for (const LockedPackage& package : locked.packages) {
      if (!package.is_index_wheel() || url_file_name(package.url).ends_with(".whl")) continue;
      return reporter.warning(
          fmt::format(
              "the link to {} does not end in its name, and uv cannot read such a link back from uv.lock",
              package.file_name),
          {"until the index is mended, install from `gpustack export`"});
    }
  }
}

Lock assemble_lock(const Project& project, const std::vector<Solution>& solutions,
                   const std::vector<TargetSections>& sections) {
  Lock lock{.inputs = inputs_of(project, lock_format_version)};
  for (std::size_t group = 0; group < solutions.size(); ++group) {
    for (const Target& target : project.groups[group].request.targets) {
      lock.targets.push_back({target, project.groups[group].stack_marker, solutions[group].packages,
                              sections[group], target.base_digest()});
    }
  }
  // As it will be read back.
  std::ranges::sort(lock.targets, [](const LockedTarget& left, const LockedTarget& right) {
    return left.target.name < right.target.name;
  });
  return lock;
}

}  // namespace

void Locked::report_findings(Reporter& reporter) const {
  for (const auto& [targets, found] : findings) {
    std::vector<std::string> names = found.on_gpu;
    if (found.more_on_gpu > 0)
      names.push_back(count_of(found.more_on_gpu, names.empty() ? "package" : "other package"));
    if (!names.empty()) reporter.step(fmt::format("On the GPU of {}: {}", targets, list_in_words(names)));
    for (Note note : found.notes) {
      if (findings.size() > 1) note.text = fmt::format("{}: {}", targets, note.text);
      note.tell(reporter);
    }
  }
}

std::variant<Locked, Refusal> lock_project(const Project& project, const LockOptions& options,
                                           Reporter& reporter) {
  prefer_huge_pages();
  vet_settings(project, reporter);
  const Upgrades upgrades = upgrades_of(options, project.settings);
  HttpClient http(project.http, reporter);
  IndexCatalog catalog(http, reporter, build_scope_of(project));

  std::vector<Request> requests;
  for (const TargetGroup& group : project.groups) {
    requests.push_back(complete_request(project, group, upgrades, catalog));
    requests.back().inspect = options.inspect;
  }
  std::vector<Solution> solutions;
  std::vector<TargetSections> sections;
  for (std::size_t group = 0; group < requests.size(); ++group) {
    reporter.status("Solving for " + requests[group].targets.front().name);
    auto outcome = solve_with_backends(project, group, upgrades, requests, catalog);
    if (Refusal* refusal = std::get_if<Refusal>(&outcome)) {
      if (requests[group].targets.size() > 1)
        refusal->hints.push_back(
            fmt::format("no marker tells these targets apart, so they need one stack that fits them all; {}",
                        marker_hint));
      return std::move(*refusal);
    }
    solutions.push_back(std::move(std::get<GroupSolution>(outcome).solution));
    sections.push_back(std::move(std::get<GroupSolution>(outcome).sections));
    fill_in_hashes(project, catalog, solutions.back());
    if (!project.lock) note_adopted_cuda(requests[group], solutions.back());
  }
  Locked result{assemble_lock(project, solutions, sections)};
  Lock& lock = result.lock;
  for (std::size_t group = 0; group < requests.size(); ++group)
    result.findings.emplace_back(list_in_words(transformed(requests[group].targets, &Target::name)),
                                 solutions[group].findings);
  reporter.status("");

  for (const LockedTarget& locked : lock.targets) {
    reporter.step(fmt::format("Resolved {} for {} (CUDA {}, Python {})",
                              count_of(locked.packages.size(), "package"), locked.target.name,
                              locked.target.cuda.to_string(), locked.target.platform.python.to_string()));
  }
  for (const Request& request : requests) report_shared_cuda(request.targets, reporter);
  report_idle_names(project, upgrades, lock, reporter);
  report_notes(requests, solutions, reporter);
  report_nameless_links(lock, reporter);
  refuse_ignored_sources(project, lock);
  refuse_unmatchable_builds(project, lock);
  HandOverOptions handing = options.hand_over;
  handing.moving = moving_git_sources(project, lock, upgrades);
  if (is_handed_over(project, lock, handing, reporter)) return result;
  report_gpu_sections(project, lock, reporter);
  report_new_bases(project, lock, reporter);

  const std::vector<UvStack> stacks = uv_stacks(project, lock, requests, solutions);
  if (auto refusal = hand_over(lock, stacks, survey_indexes(stacks, catalog), handing, reporter))
    return *refusal;
  return result;
}

std::optional<std::string> find_gpu_staleness(const Project& project) {
  if (!project.lock) return fmt::format("there is no {}", lock_file_name);
  for (const ManifestTarget& entry : project.manifest.targets) {
    const Target& target = entry.target;
    const LockedTarget* locked = find_locked_target(project.lock, target.name);
    if (locked == nullptr || !is_same_machine(locked->target, target) ||
        locked->target.platform.python != target.platform.python || locked->base != target.base_digest()) {
      return fmt::format("{} does not have target {} as the manifest describes it", lock_file_name,
                         target.name);
    }
    for (const Requirement& framework : entry.frameworks) {
      const auto is_it = [&](const LockedPackage& package) {
        return family_of(package.name) == family_of(framework.name) &&
               framework.specifiers.contains(package.version);
      };
      if (!framework.marker.evaluate(marker_environment_of(*locked)) ||
          std::ranges::any_of(locked->packages, is_it))
        continue;
      return fmt::format("{} does not have {} for {}", lock_file_name, framework.to_string(), target.name);
    }
  }
  return find_gpu_drift(project, *project.lock);
}

std::optional<std::string> find_staleness(const Project& project, Reporter& reporter,
                                          const FreshnessOptions& options) {
  if (auto staleness = find_staleness_without_uv_lock(project)) return staleness;
  if (auto drift = find_uv_lock_drift(project, *project.lock)) return drift;
  return ask_uv_if_stale(project, options, reporter);
}

std::optional<std::string> find_staleness_without_uv_lock(const Project& project) {
  if (!project.lock) return fmt::format("there is no {}", lock_file_name);
  if (project.lock->inputs != inputs_of(project, project.lock->version)) {
    return fmt::format(
        "{} is out of date: the manifest, the project's requirements or its recipes have changed",
        lock_file_name);
  }
  // A merge may have taken `inputs` from one side and a target from the other.
  for (const LockedTarget& locked : project.lock->targets) {
    if (locked.base != project.manifest.base_digest_of(locked.target.name))
      return fmt::format("{} has another base for {} than the manifest", lock_file_name, locked.target.name);
  }
  if (const auto change = find_changed_build(project, *project.lock))
    return fmt::format("{} is out of date: {}", lock_file_name, *change);
  return find_uv_files_drift(project, *project.lock);
}

}  // namespace gpustack
