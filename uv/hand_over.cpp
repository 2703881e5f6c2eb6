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
#include "project/pyproject/tags.h"
#include "system/files.h"
#include "uv/baseline.h"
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

/// uv replaces only a requirement with the same marker, and a narrowed one has another.
std::optional<std::string> find_added_twice(const Workspace& workspace) {
  for (const LocalProject& member : workspace.members) {
    if (member.text.find(narrowed_tag.substr(2)) == std::string::npos) continue;
    for (const Section& section : member.sections) {
      std::set<std::pair<std::string, std::string>> pinned;
      for (const Requirement& requirement : section.requirements) {
        if (!requirement.specifiers.empty() &&
            !pinned.emplace(requirement.name, requirement.marker.to_string()).second &&
            section.included_groups.empty())
          return requirement.name;
      }
    }
  }
  return std::nullopt;
}

class HandOver {
 public:
  /// `files` is the plan with no concessions.
  HandOver(const Lock& lock, const std::vector<UvStack>& stacks, IndexSurvey survey, UvFiles& files,
           const EarlyLock& early, const HandOverOptions& options, FileRollback& rollback, Reporter& reporter)
      : project_(stacks.front().project),
        lock_(lock),
        stacks_(stacks),
        survey_(std::move(survey)),
        files_(files),
        early_(early),
        options_(options),
        rollback_(rollback),
        reporter_(reporter),
        uv_(project_, lock, options.python, reporter, options.moving),
        before_(project_, lock, files.shared, early.plain(), uv_, rollback) {}

  std::optional<Refusal> run() {
    withdraw_needless(survey_.offers, project_.workspace, before_.lock());
    for (bool is_first = true;; is_first = false) {
      files_ = plan_uv_files(lock_, stacks_, survey_, concessions_);
      write_uv_files(project_, files_, rollback_);
      const bool is_from_cache = is_first && may_lock_from_cache();
      if (const auto complaint = lock_with_entries(is_from_cache)) {
        if (is_from_cache) continue;
        if (project_.http.offline && !doubtful_) doubtful_ = complaint;
        if (narrow_left_out() || withdraw_offers({}) || keep_date_to_targets()) continue;
        if (doubtful_) throw uv_.failure(*doubtful_);
        return refusal_by_uv(*complaint);
      }
      if (is_from_cache && has_chosen()) continue;
      const std::vector<Disagreement> disagreements = find_disagreements(project_.workspace, lock_, after_);
      if (!disagreements.empty() && (is_from_cache || narrow_left_out())) continue;
      if (!disagreements.empty()) throw lasting_disagreement(disagreements);
      if (withdraw_uninstallable(survey_.offers, project_.workspace, after_)) continue;
      if (!before_.exists()) break;
      std::vector<MachineChange> changes =
          find_machine_changes(project_.workspace, lock_, before_.lock(), after_);
      if (!changes.empty() && (is_from_cache || keep_date_to_targets() || leave_releases_to_uv() ||
                               before_.mend() || withdraw_offers_for(changes)))
        continue;
      append(changes, before_.changes_of_index());
      if (changes.empty()) break;
      const std::string list = describe_machine_changes(project_.workspace, changes);
      if (!options_.allows_other_changes)
        return Refusal{"machines that are no target would install something else:" + list,
                       {"no file was changed; `gpustack lock --allow-other-changes` accepts this"}};
      reporter_.warning("machines that are no target now install something else:" + list, {});
      break;
    }
    // What uv's cache lacks must not decide the entries, so it may only lead to those that were there.
    if (doubtful_ && (!project_.lock || project_.lock->entries != digest_uv_files(project_, files_)))
      throw uv_.failure(*doubtful_);
    report_outcome();
    return std::nullopt;
  }

 private:
  /// Adds the targets to which a uv.lock does not give their stacks. False when it adds none.
  bool add_unsettled(const UvLock& uv_lock, std::vector<const LockedTarget*>& unsettled) const {
    const std::size_t count = unsettled.size();
    for (const Disagreement& found : find_disagreements(project_.workspace, lock_, uv_lock)) {
      append_once(unsettled, found.target);
    }
    return unsettled.size() > count;
  }

  /// Whether uv has just fetched every release that it is to lock. It can then be kept from asking again,
  /// which on a mirror that sends no cache headers takes as long as a first lock. Offline, uv passes over
  /// what its cache lacks, so it must have nothing to choose: no offer, and no section that a target leaves
  /// out.
  bool may_lock_from_cache() const {
    return std::ranges::all_of(survey_.offers, [](const Offer& offer) { return offer.machines.empty(); }) &&
           !leaves_sections_out() && early_.has_cached(before_, lock_, stacks_, files_);
  }

  /// Whether uv has taken a release that is neither the baseline's nor a target's.
  bool has_chosen() const {
    return std::ranges::any_of(after_.all_packages(), [&](const UvPackage* package) {
      return package->source == "registry" && !before_.lock().has_version(package->name, package->version) &&
             std::ranges::none_of(lock_.targets, [&](const LockedTarget& locked) {
               const LockedPackage* own = locked.find(std::string(package->name));
               return own != nullptr && own->version.to_string() == package->version;
             });
    });
  }

  bool leaves_sections_out() const {
    return std::ranges::any_of(lock_.targets, [&](const LockedTarget& locked) {
      return !locked.sections.left_out.empty() ||
             !sections_for_other_gpus(project_.workspace, locked.sections).empty();
    });
  }

  /// Leaves the outcome in `after_`, or returns uv's complaint.
  std::optional<std::string> lock_with_entries(bool is_from_cache) {
    const fs::path path = project_.root / uv_lock_file_name;
    // A target that has its stack anyway gets no fork of its own, which keeps uv.lock's diff small.
    std::vector<const LockedTarget*> unsettled;
    if (!add_unsettled(before_.lock(), unsettled) && before_.was_locked_from(files_)) {
      rollback_.write(path, before_.lock().text());
      after_ = read_uv_lock(project_.root);
      return std::nullopt;
    }
    // uv ignores a seed's forks if it was made under other settings, so its first answer is the model for a
    // second.
    for (const UvLock* model :
         {before_.exists() ? &before_.lock() : &before_.on_disk(), &std::as_const(after_)}) {
      const std::string settings = model->settings();
      rollback_.write(path, seed_for_uv(*model, before_.releases(), unsettled));
      std::vector<std::string> flags = uv_.flags_against_builds(before_.lock());
      // The seed has the upgrades already.
      if (project_.settings.upgrades_any()) flags.emplace_back("--no-upgrade");
      if (is_from_cache) flags.emplace_back("--offline");
      std::optional<std::string> complaint = uv_.run(flags);
      // For each of `environments`, uv wants wheels in the forks that it starts from, and not in those that
      // it comes to. So it gets fewer to start from.
      if (complaint && !model->environments().empty() && !model->forks().empty()) {
        rollback_.write(path, seed_for_uv(UvLock(settings), before_.releases(), unsettled));
        if (!uv_.run(flags)) complaint.reset();
      }
      if (complaint) return complaint;
      after_ = read_uv_lock(project_.root);
      if (!add_unsettled(after_, unsettled) && after_.settings() == settings) break;
    }
    return std::nullopt;
  }

  // Each of these gives something up, and is false when that was done already or could not help.

  bool narrow_left_out() {
    return leaves_sections_out() && !std::exchange(concessions_.narrows_left_out, true);
  }

  bool keep_date_to_targets() {
    const auto is_date = [](const TomlEntry& entry) { return entry.path.back() == "exclude-newer"; };
    return std::ranges::any_of(files_.shared, is_date) && !before_.has_entry("exclude-newer") &&
           !std::exchange(concessions_.keeps_date_to_targets, true);
  }

  bool leave_releases_to_uv() {
    const std::size_t count = concessions_.undescribed.size();
    for (const ReleaseForUv& release : survey_.releases) {
      if (release.is_costly_to_read &&
          before_.lock().has_version(release.metadata.name, release.metadata.version.to_string()))
        concessions_.undescribed.insert(release.metadata.name);
    }
    return concessions_.undescribed.size() > count;
  }

  /// From these machines, or from all for none.
  bool withdraw_offers(const std::set<std::string>& machines) {
    std::size_t count = 0;
    for (Offer& offer : survey_.offers) {
      count += std::erase_if(offer.machines, [&](const Platform& machine) {
        const bool goes = machines.empty() || machines.contains(machine.name());
        if (goes) unserved_.insert(machine.name());
        return goes;
      });
    }
    return count > 0;
  }

  /// From the machines that changed, else from all: a version that one of them needs may reach the others.
  bool withdraw_offers_for(const std::vector<MachineChange>& changes) {
    std::set<std::string> machines;
    for (const MachineChange& change : changes) machines.insert(change.machine.name());
    return withdraw_offers(machines) || withdraw_offers({});
  }

  Refusal refusal_by_uv(const std::string& complaint) const {
    if (before_.exists()) {
      return {"uv cannot lock the project with gpustack's entries: " + complaint,
              {"no file was changed; `gpustack lock --no-uv` writes the entries without asking uv"}};
    }
    if (const auto name = find_added_twice(project_.workspace)) {
      return {"uv cannot lock this project: " + complaint,
              {fmt::format("`{}` is required twice in one list; `uv add` leaves a line that is narrowed, so "
                           "delete the old one",
                           *name)}};
    }
    const auto markers =
        transformed(stacks_, [](const UvStack& stack) { return stack.marker().to_string(); });
    return {"uv cannot lock this project, with or without gpustack: " + before_.complaint(),
            {"no file was changed; mend that, as by a marker on the dependency or a higher `requires-python`",
             fmt::format("not tried: environments = {} under [tool.uv], to lock for the targets alone",
                         toml_strings(markers))}};
  }

  void report_outcome() {
    reporter_.status("");
    report_undone_changes(project_, find_disagreements(project_.workspace, lock_, before_.on_disk()),
                          reporter_);
    if (!before_.exists())
      reporter_.warning(
          "plain uv cannot lock this project, so there is nothing to compare other machines with",
          {"--verbose shows why"});
    if (concessions_.keeps_date_to_targets)
      reporter_.note(
          "the manifest's `exclude-newer` holds for the targets alone, as it would change other machines",
          {"to have it everywhere, set it under [tool.uv] too"});
    if (!unserved_.empty()) {
      reporter_.note(fmt::format("the manifest's frameworks are not added on {}, where uv cannot lock them "
                                 "beside what the project has",
                                 list_in_words({unserved_.begin(), unserved_.end()})),
                     {"to have one there all the same, `uv add` it"});
    }
    reporter_.step("uv.lock agrees");
  }

  const Project& project_;
  const Lock& lock_;
  const std::vector<UvStack>& stacks_;
  IndexSurvey survey_;
  UvFiles& files_;
  const EarlyLock& early_;
  const HandOverOptions& options_;
  FileRollback& rollback_;
  Reporter& reporter_;
  UvLockRunner uv_;
  Baseline before_;
  UvLock after_;
  Concessions concessions_;
  /// uv's first complaint, if it was made offline.
  std::optional<std::string> doubtful_;
  /// The machines whose offers were withdrawn to keep the promise.
  std::set<std::string> unserved_;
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
          UvLockRunner(project, lock, options.python, reporter, options.moving).is_fresh());
}

std::optional<Refusal> hand_over(Lock& lock, const std::vector<UvStack>& stacks, IndexSurvey survey,
                                 EarlyLock& early, const HandOverOptions& options, Reporter& reporter) {
  const Project& project = stacks.front().project;
  UvFiles files = plan_uv_files(lock, stacks, survey, {});
  FileRollback rollback;
  if (options.runs_uv && !options.dry_run) {
    reporter.status("Updating uv.lock");
    early.finish(lock, stacks, files, reporter);
    if (auto refusal =
            HandOver(lock, stacks, std::move(survey), files, early, options, rollback, reporter).run())
      return refusal;
  }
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
