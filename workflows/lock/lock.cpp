#include "workflows/lock/lock.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "project/inputs_digest.h"
#include "recipes/format/recipe_files.h"
#include "specs/name.h"
#include "system/files.h"
#include "system/heap.h"
#include "system/sha256.h"
#include "uv/early_lock.h"
#include "uv/files.h"
#include "uv/verify_lock.h"
#include "workflows/build_scope.h"
#include "workflows/build_settings.h"
#include "workflows/lock/cure_hints.h"
#include "workflows/lock/cure_search.h"
#include "workflows/lock/lock_notes.h"
#include "workflows/lock/requests.h"
#include "workflows/lock/vet_settings.h"

namespace gpustack {
namespace {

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
    const bool is_direct_download =
        (package.is_users_source() || package.is_built_from_users_source()) && is_web_url(package.url);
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

Selection insisted_sections(const Workspace& workspace, const LockOptions& options) {
  Selection insisted;
  for (const auto& [kind, names] :
       {std::pair(Section::Kind::extra, options.extras), {Section::Kind::group, options.groups}}) {
    for (const std::string& name : names) {
      for (const LocalProject& member : workspace.members) {
        for (const Section& section : member.sections) {
          if (section.kind == kind && section.name == normalize_name(name))
            insisted.insert({member.name, kind, section.name});
        }
      }
      const std::vector<std::string> known = section_names(workspace, kind);
      if (contains(known, normalize_name(name))) continue;
      throw Error(
          fmt::format("the project has no {}", describe(workspace, {workspace.root().name, kind, name})),
          {did_you_mean(name, known, "see pyproject.toml")});
    }
  }
  return insisted;
}

/// With the flags that may have led to the refusal.
std::string fix_command(const LockOptions& options) {
  std::vector<std::string> words{"gpustack", "lock", "--fix"};
  if (options.upgrade) words.emplace_back("--upgrade");
  if (options.inspect) words.emplace_back("--inspect");
  for (const std::string& package : options.upgrade_packages) append(words, {"-P", package});
  for (const std::string& extra : options.extras) append(words, {"--extra", extra});
  for (const std::string& group : options.groups) append(words, {"--group", group});
  return shell_words(words);
}

std::variant<Locked, Refusal> write_lock(const Project& project, Stacks& solved, const Upgrades& upgrades,
                                         const LockOptions& options, EarlyLock& early, IndexCatalog& catalog,
                                         Reporter& reporter) {
  auto& [requests, solutions, sections] = solved;
  for (std::size_t group = 0; group < requests.size(); ++group) {
    fill_in_hashes(project, catalog, solutions[group]);
    if (!project.lock) note_adopted_cuda(requests[group], solutions[group]);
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
  IndexSurvey survey = survey_indexes(stacks, catalog);
  if (auto refusal = hand_over(lock, stacks, std::move(survey), early, handing, reporter)) return *refusal;
  return result;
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
  if (fix) fix->note.tell(reporter);
}

std::variant<Locked, Refusal> lock_project(const Project& project, const LockOptions& options,
                                           Reporter& reporter) {
  prefer_huge_pages();
  vet_settings(project, reporter);
  const SolveOptions solving{upgrades_of(options, project.settings), options.inspect,
                             insisted_sections(project.workspace, options)};
  HttpClient http(project.http, reporter);
  EarlyLock early;
  if (options.hand_over.runs_uv && !options.hand_over.dry_run)
    early.start(project, options.hand_over.python, http);
  BuildScope scope = build_scope_of(project);
  scope.on_sdist = [&early](const std::string& name, const Version& version) {
    early.allow_backend(name, version);
  };
  IndexCatalog catalog(http, reporter, std::move(scope));
  auto solved = solve_stacks(project, solving, catalog, reporter);
  if (Stacks* stacks = std::get_if<Stacks>(&solved))
    return write_lock(project, *stacks, solving.upgrades, options, early, catalog, reporter);

  const NoStack& refused = std::get<NoStack>(solved);
  const CureSearch search =
      search_cures(project, refused, solving, options.fix ? CuresWanted::to_apply : CuresWanted::to_show,
                   catalog, http, reporter);
  if (!options.fix || search.fix() == nullptr) {
    Refusal refusal{refused.impasse.message,
                    cure_hints(project, refused.impasse, search, fix_command(options))};
    if (options.fix && !search.cures.empty())
      refusal.hints.emplace_back("--fix changed nothing, as only you can decide on that");
    return refusal;
  }

  reporter.note(refused.impasse.message, {});
  const EditedManifest edited = edit_manifest(project.manifest_text, search.fix()->changes);
  const Project fixed = project_with(project, search.fix()->changes);
  solved = solve_stacks(fixed, solving, catalog, reporter);
  if (const NoStack* again = std::get_if<NoStack>(&solved)) return again->impasse;
  auto outcome =
      write_lock(fixed, std::get<Stacks>(solved), solving.upgrades, options, early, catalog, reporter);
  if (Refusal* refusal = std::get_if<Refusal>(&outcome)) {
    refusal->message = fmt::format("with {}, {}", settings_in_words(edited.settings), refusal->message);
    return outcome;
  }
  // Last, so that a lock that fails leaves the manifest as it was.
  if (!options.hand_over.dry_run) write_file(project.root / manifest_file_name, edited.text);
  std::get<Locked>(outcome).fix = {edited.settings,
                                   search.fix()->costs,
                                   {.text = fmt::format("--fix {} this in gpu-stack.toml:{}",
                                                        options.hand_over.dry_run ? "would write" : "wrote",
                                                        describe_cure(project, *search.fix())),
                                    .hints = better_cure_hints(project, search)}};
  return outcome;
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
