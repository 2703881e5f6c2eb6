// uv's step. It first has plain uv lock the user's own text, to know what other machines get. Then it writes
// the entries, seeds uv.lock with both sets of versions, and compares what uv makes of that with each.
// Whatever gpustack adds only for convenience is given up, a piece at a time, if it is what breaks the
// promise.

#include "uv/hand_over.h"

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include <utility>

#include "base/lists.h"
#include "base/quoting.h"
#include "base/text.h"
#include "system/files.h"
#include "uv/other_machines.h"
#include "uv/plan/plan.h"
#include "uv/run_lock.h"
#include "uv/seed.h"
#include "uv/verify_lock.h"

namespace gpustack {
namespace {

Error lasting_disagreement(const std::vector<Disagreement>& disagreements) {
  const Disagreement& first = disagreements.front();
  std::string message = "uv.lock could not be brought into agreement: " + first.text;
  if (disagreements.size() > 1) message += fmt::format(" (and {} more)", disagreements.size() - 1);
  if (first.kind != Disagreement::Kind::absent) {
    return Error(
        message,
        {"look for a uv setting or UV_* variable that changes resolution, or delete uv.lock and lock again"});
  }
  return Error(message, {"uv reads one wheel's requirements for all platforms, and that one may lack it",
                         fmt::format("require it yourself: uv add --frozen \"{}; {}\"", first.package->name,
                                     first.target->target.platform.marker().to_string())});
}

/// Where only uv.lock has changed, the user may have meant it, and the table of changes will not show it.
void report_undone_changes(const Project& project, const std::vector<Disagreement>& disagreements,
                           Reporter& reporter) {
  std::string lines;
  for (const Disagreement& found : disagreements) {
    if (found.kind != Disagreement::Kind::other_version) continue;
    const LockedTarget* before = find_locked_target(project.lock, found.target->target.name);
    const LockedPackage* old = before != nullptr ? before->find(found.package->name) : nullptr;
    if (old != nullptr && old->version == found.package->version) lines += "\n  " + found.text;
  }
  if (lines.empty()) return;
  reporter.note("uv.lock is brought back to gpu-stack.lock's versions:" + lines,
                {"to go down to a version, run `gpustack lock --upgrade-package NAME==VERSION`"});
}

class HandOver {
 public:
  HandOver(const Lock& lock, const std::vector<UvStack>& stacks, IndexSurvey survey,
           const HandOverOptions& options, Reporter& reporter)
      : project_(stacks.front().project),
        lock_(lock),
        stacks_(stacks),
        survey_(std::move(survey)),
        options_(options),
        reporter_(reporter),
        uv_(project_, lock, options.python, reporter),
        on_disk_(read_uv_lock(project_.root)) {
    replan();
  }

  const UvFiles& files() const { return files_; }

  std::optional<Refusal> run(FileRollback& rollback) {
    report_undone_changes(project_, find_disagreements(project_.workspace, lock_, on_disk_), reporter_);
    reporter_.status("Updating uv.lock");
    rollback.remember(project_.root / uv_lock_file_name);
    lock_as_before(rollback);
    withdraw_needless(survey_.offers, project_.workspace, before_);
    for (;;) {
      replan();
      write_uv_files(project_, files_, rollback);
      if (const auto complaint = lock_with_entries(rollback)) {
        if (narrow_left_out() || withdraw_offers_for(*complaint) || keep_date_to_targets()) continue;
        return refusal_by_uv(*complaint);
      }
      const std::vector<Disagreement> disagreements = find_disagreements(project_.workspace, lock_, after_);
      if (!disagreements.empty() && narrow_left_out()) continue;
      if (!disagreements.empty()) throw lasting_disagreement(disagreements);
      if (withdraw_uninstallable(survey_.offers, project_.workspace, after_)) continue;
      if (cause_of_no_before_) break;
      const std::vector<MachineChange> changes =
          find_machine_changes(project_.workspace, lock_, before_, after_);
      if (changes.empty()) break;
      if (keep_date_to_targets() || leave_releases_to_uv() || withdraw_offers_for(changes)) continue;
      const std::string text =
          "machines that are no target would install something else:" + describe_machine_changes(changes);
      if (!options_.allows_other_changes)
        return Refusal{text, {"no file was changed; `gpustack lock --allow-other-changes` accepts this"}};
      reporter_.warning(replace_all(text, "would install", "now install"), {});
      break;
    }
    reporter_.status("");
    report_outcome();
    return std::nullopt;
  }

 private:
  void replan() { files_ = plan_uv_files(lock_, stacks_, survey_, concessions_); }

  /// Whether uv.lock is what gpustack and uv last agreed on, for the same machines, and is still up to date.
  bool is_disk_a_baseline() {
    const auto is_still_a_target = [&](const LockedTarget& old) {
      return !lock_.targets_of_stack(old.stack_marker).empty();
    };
    return project_.lock && project_.lock->version == lock_.version &&
           std::ranges::all_of(project_.lock->targets, is_still_a_target) &&
           !find_uv_files_drift(project_, *project_.lock) && uv_.is_fresh();
  }

  /// Those of the entries for every machine that the project has already, or that only spare uv a build.
  OwnedEntries baseline_entries() const {
    const TomlValue written =
        project_.format_1_pyproject.value_or(parse_toml(project_.workspace.root().text, pyproject_file_name));
    OwnedEntries kept;
    for (const TomlEntry& entry : files_.shared) {
      const TomlValue value = parse_literal(entry.literal);
      if (find_entry(written, entry) != nullptr ||
          (entry.kind == TomlEntry::Kind::table &&
           !on_disk_.has_version(value.string_or("name"), value.string_or("version"))))
        kept.entries.push_back(entry);
    }
    return kept;
  }

  /// Finds what other machines get without gpustack: the project's own uv.lock, brought up to date by plain
  /// uv.
  void lock_as_before(FileRollback& rollback) {
    if (!is_disk_a_baseline()) {
      UvFiles plain;
      for (const LocalProject& member : project_.workspace.members)
        plain.pyprojects.push_back(text_with(project_.workspace, member,
                                             plain.pyprojects.empty() ? baseline_entries() : OwnedEntries()));
      write_uv_files(project_, plain, rollback);
      try {
        cause_of_no_before_ = uv_.run();
      } catch (const Error&) {
        if (on_disk_.packages().empty()) throw;
        // A merge may have left a file that uv cannot read. Its versions still count.
        rollback.write(project_.root / uv_lock_file_name, seed_for_uv(on_disk_, {&on_disk_}, {}));
        cause_of_no_before_ = uv_.run();
      }
      if (cause_of_no_before_) return;
      last_locked_ = std::move(plain);
    } else {
      last_locked_.pyprojects = transformed(project_.workspace.members, &LocalProject::text);
      last_locked_.generated = read_generated_files(project_.root);
    }
    before_ = read_uv_lock(project_.root);
  }

  /// Leaves the outcome in `after_`, or returns uv's complaint.
  std::optional<std::string> lock_with_entries(FileRollback& rollback) {
    const fs::path path = project_.root / uv_lock_file_name;
    std::vector<const LockedTarget*> unsettled;
    for (const Disagreement& found : find_disagreements(project_.workspace, lock_, before_)) {
      if (!contains(unsettled, found.target)) unsettled.push_back(found.target);
    }
    if (unsettled.empty() && files_.pyprojects == last_locked_.pyprojects &&
        files_.generated == last_locked_.generated) {
      rollback.write(path, before_.text());
      after_ = UvLock(before_.text());
      return std::nullopt;
    }
    // uv ignores a seed's forks if it was made under other settings, so its first answer is the model for a
    // second.
    const UvLock& first_model = cause_of_no_before_ ? on_disk_ : before_;
    for (const UvLock* model : {&first_model, &std::as_const(after_)}) {
      const std::string settings = model->settings();
      rollback.write(path, seed_for_uv(*model, {&before_, &on_disk_}, unsettled));
      if (auto complaint = uv_.run(uv_.flags_against_builds(before_))) return complaint;
      after_ = read_uv_lock(project_.root);
      const std::size_t seeded = unsettled.size();
      for (const Disagreement& found : find_disagreements(project_.workspace, lock_, after_)) {
        if (!contains(unsettled, found.target)) unsettled.push_back(found.target);
      }
      if (after_.settings() == settings && unsettled.size() == seeded) break;
    }
    return std::nullopt;
  }

  // Each of these gives something up, and is false when that was done already or could not help.

  bool narrow_left_out() {
    const bool helps = std::ranges::any_of(
        lock_.targets, [](const LockedTarget& locked) { return !locked.sections.left_out.empty(); });
    return helps && !std::exchange(concessions_.narrows_left_out, true);
  }

  bool keep_date_to_targets() {
    const auto is_date = [](const TomlEntry& entry) { return entry.path.back() == "exclude-newer"; };
    return std::ranges::any_of(files_.shared, is_date) &&
           std::ranges::none_of(baseline_entries().entries, is_date) &&
           !std::exchange(concessions_.keeps_date_to_targets, true);
  }

  bool leave_releases_to_uv() {
    const std::size_t count = concessions_.undescribed.size();
    for (const ReleaseForUv& release : survey_.releases) {
      if (release.is_costly_to_read &&
          before_.has_version(release.metadata.name, release.metadata.version.to_string()))
        concessions_.undescribed.insert(release.metadata.name);
    }
    return concessions_.undescribed.size() > count;
  }

  template <class Predicate>
  bool withdraw_offers_where(Predicate is_at_fault) {
    bool withdrew = false;
    for (Offer& offer : survey_.offers) {
      withdrew |= std::erase_if(offer.machines, [&](const Platform& machine) {
                    if (is_at_fault(machine)) unserved_.insert(machine.name());
                    return is_at_fault(machine);
                  }) > 0;
    }
    return withdrew;
  }

  /// From the machines that changed, else from all: a version that one of them needs may reach the others.
  bool withdraw_offers_for(const std::vector<MachineChange>& changes) {
    const auto has_changed = [&](const Platform& machine) {
      return std::ranges::any_of(
          changes, [&](const MachineChange& change) { return change.machine.name() == machine.name(); });
    };
    return withdraw_offers_where(has_changed) || withdraw_offers_where([](const Platform&) { return true; });
  }

  /// From the system that uv's complaint names, else from all.
  bool withdraw_offers_for(const std::string& complaint) {
    const auto is_named = [&](const Platform& machine) {
      return split(complaint, '\n').front().find("sys_platform == '" + machine.system) !=
             std::string_view::npos;
    };
    return withdraw_offers_where(is_named) || withdraw_offers_where([](const Platform&) { return true; });
  }

  Refusal refusal_by_uv(const std::string& complaint) const {
    if (!cause_of_no_before_) {
      return {"uv cannot lock the project with gpustack's entries: " + complaint,
              {"no file was changed; `gpustack lock --no-uv` writes the entries without asking uv"}};
    }
    const auto markers =
        transformed(stacks_, [](const UvStack& stack) { return stack.marker().to_string(); });
    return {"uv cannot lock this project, with or without gpustack: " + complaint,
            {"no file was changed; mend that, as by a marker on the dependency or a higher `requires-python`",
             fmt::format("or lock for the targets alone, with environments = {} under [tool.uv]",
                         toml_strings(markers))}};
  }

  void report_outcome() {
    if (cause_of_no_before_)
      reporter_.warning(
          "plain uv cannot lock this project, so there is nothing to compare other machines with",
          {"--verbose shows why"});
    if (concessions_.keeps_date_to_targets)
      reporter_.note(
          "the manifest's `exclude-newer` holds for the targets alone, as it would change other machines",
          {"to have it everywhere, set it under [tool.uv] too"});
    if (!unserved_.empty()) {
      reporter_.note(
          fmt::format(
              "the manifest's frameworks are not added on {}, where they do not go with what the project has",
              list_in_words({unserved_.begin(), unserved_.end()})),
          {"to have one there all the same, `uv add` it"});
    }
    reporter_.step("uv.lock agrees");
  }

  const Project& project_;
  const Lock& lock_;
  const std::vector<UvStack>& stacks_;
  IndexSurvey survey_;
  const HandOverOptions& options_;
  Reporter& reporter_;
  UvLockRunner uv_;

  Concessions concessions_;
  UvFiles files_;
  /// The machines whose offers were withdrawn to keep the promise.
  std::set<std::string> unserved_;

  const UvLock on_disk_;
  /// Empty when plain uv cannot lock the project. `last_locked_` is the files that it was made from.
  UvLock before_;
  UvFiles last_locked_;
  std::optional<std::string> cause_of_no_before_;
  UvLock after_;
};

}  // namespace

bool is_handed_over(const Project& project, Lock lock, const HandOverOptions& options, Reporter& reporter) {
  if (!project.lock || project.lock->version != lock.version) return false;
  lock.entries = project.lock->entries;
  if (read_file(project.root / lock_file_name) != format_lock(lock, project.root) ||
      find_uv_files_drift(project, lock))
    return false;
  return !options.runs_uv || options.dry_run ||
         (!find_uv_lock_drift(project, lock) &&
          UvLockRunner(project, lock, options.python, reporter).is_fresh());
}

std::optional<Refusal> hand_over(Lock& lock, const std::vector<UvStack>& stacks, IndexSurvey survey,
                                 const HandOverOptions& options, Reporter& reporter) {
  const Project& project = stacks.front().project;
  HandOver work(lock, stacks, std::move(survey), options, reporter);
  FileRollback rollback;
  if (options.runs_uv && !options.dry_run) {
    if (auto refusal = work.run(rollback)) return refusal;
  }
  const UvFiles& files = work.files();
  if (!files.newly_narrowed.empty()) {
    reporter.note("these entries of yours get a marker that keeps them off the targets:\n  " +
                      join(files.newly_narrowed, "\n  "),
                  {"`gpustack remove-config` takes it away again"});
  }
  lock.entries = digest_uv_files(project, files);
  if (options.dry_run) return std::nullopt;
  write_uv_files(project, files, rollback);
  rollback.write(project.root / lock_file_name, format_lock(lock, project.root));
  rollback.commit();
  remove_generated_files_but(project.root, files.generated);
  return std::nullopt;
}

}  // namespace gpustack
