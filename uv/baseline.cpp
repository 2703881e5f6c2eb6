#include "uv/baseline.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/lists.h"
#include "base/url.h"
#include "system/files.h"
#include "uv/seed.h"

namespace gpustack {

Baseline::Baseline(const Project& project, const Lock& lock, const std::vector<TomlEntry>& shared,
                   const UvLock& early, UvLockRunner& uv, FileRollback& rollback)
    : project_(project), lock_(lock), uv_(uv), rollback_(rollback), on_disk_(read_uv_lock(project.root)) {
  // Of the entries for every machine, it has those that the project has already, the default index, and those
  // that only spare uv a build.
  const TomlValue written =
      project.format_1_pyproject.value_or(parse_toml(project.workspace.root().text, pyproject_file_name));
  for (const TomlEntry& entry : shared) {
    const TomlValue value = parse_literal(entry.literal);
    const bool is_written = find_entry(written, entry) != nullptr;
    has_new_default_index_ |= entry.path.back() == "index" && !is_written;
    if (is_written || (entry.kind == TomlEntry::Kind::table &&
                       !on_disk_.has_version(value.string_or("name"), value.string_or("version"))))
      kept_.entries.push_back(entry);
  }
  rollback.remember(project.root / uv_lock_file_name);
  const bool has_entries = project.has_entries();
  old_releases_ = has_entries
                      ? packages_of_other_machines(project.workspace, project.lock.value_or(lock), on_disk_)
                      : on_disk_.all_packages();
  if (is_on_disk()) {
    locked_from_ = {transformed(project.workspace.members, &LocalProject::text),
                    read_generated_files(project.root)};
    locked_ = UvLock(on_disk_.text());
    return;
  }
  write_users_text();
  if (is_new() && !early.packages().empty() && takes(early)) return;
  // uv stops at a file that it cannot read, and this one has nothing to keep.
  if (is_new()) fs::remove(project.root / uv_lock_file_name);
  if (!has_entries || is_new()) {
    try {
      if (locks(uv.run())) locked_ = read_uv_lock(project.root);
      return;
    } catch (const Error&) {
      // A merge may have left a file that uv cannot read. Its versions still count.
      if (is_new()) throw;
    }
  }
  if (lock_old_releases()) locked_ = read_uv_lock(project.root);
}

/// It was made in another folder and without `kept_`. Where that may show, uv has the last word.
bool Baseline::takes(const UvLock& early) {
  const auto is_the_same_anywhere = [](const UvPackage* package) {
    return is_web_url(package->location) || package->location == ".";
  };
  if (!kept_.entries.empty() || project_.workspace.requires_python().empty() ||
      !std::ranges::all_of(early.all_packages(), is_the_same_anywhere)) {
    rollback_.write(project_.root / uv_lock_file_name, early.text());
    if (!uv_.is_fresh()) return false;
  }
  locked_ = UvLock(early.text());
  return true;
}

bool Baseline::locks(const std::optional<std::string>& complaint) {
  // Offline, it is not known that plain uv cannot lock the project.
  if (complaint && project_.http.offline) throw uv_.failure(*complaint);
  complaint_ = complaint.value_or("");
  return !complaint;
}

/// Whether uv.lock is what gpustack and uv last agreed on, for the same machines, and is still up to date.
bool Baseline::is_on_disk() {
  const std::optional<Lock>& old = project_.lock;
  const auto is_still_a_target = [&](const LockedTarget& locked) {
    return !lock_.targets_of_stack(locked.stack_marker).empty();
  };
  return old && old->version == lock_.version && std::ranges::all_of(old->targets, is_still_a_target) &&
         !find_uv_files_drift(project_, *old) && uv_.is_fresh();
}

void Baseline::write_users_text() {
  locked_from_ = {};
  for (const LocalProject& member : project_.workspace.members) {
    locked_from_.pyprojects.push_back(
        text_with(project_.workspace, member, locked_from_.pyprojects.empty() ? kept_ : OwnedEntries()));
  }
  write_uv_files(project_, locked_from_, rollback_);
}

bool Baseline::lock_old_releases() {
  const auto complaint_like = [&](const UvLock& model) {
    rollback_.write(project_.root / uv_lock_file_name, seed_for_uv(model, old_releases_, {}));
    return uv_.run();
  };
  // In a target's fork of its own, uv may ask for wheels that it would not miss in a wider one.
  const std::optional<std::string> complaint = complaint_like(on_disk_);
  return locks(complaint && !on_disk_.forks().empty() ? complaint_like(UvLock(on_disk_.settings()))
                                                      : complaint);
}

bool Baseline::was_locked_from(const UvFiles& files) const {
  return exists() && files.pyprojects == locked_from_.pyprojects && files.generated == locked_from_.generated;
}

bool Baseline::has_entry(std::string_view key) const {
  return std::ranges::any_of(kept_.entries, [&](const TomlEntry& entry) { return entry.path.back() == key; });
}

std::vector<const UvPackage*> Baseline::releases() const {
  std::vector<const UvPackage*> releases = locked_.all_packages();
  std::ranges::copy_if(old_releases_, std::back_inserter(releases),
                       [&](const UvPackage* old) { return !locked_.packages().contains(old->name); });
  return releases;
}

std::vector<MachineChange> Baseline::changes_of_index() const {
  if (!has_new_default_index_) return {};
  std::vector<MachineChange> changes = find_machine_changes(project_.workspace, lock_, on_disk_, locked_);
  std::erase_if(changes,
                [](const MachineChange& change) { return change.kind != MachineChange::Kind::source; });
  return changes;
}

bool Baseline::mend() {
  if (std::exchange(was_mended_, true) || locked_.text() != on_disk_.text()) return false;
  const UvFiles before = locked_from_;
  write_users_text();
  UvLock again(lock_old_releases() ? read_file(project_.root / uv_lock_file_name) : locked_.text());
  const std::vector<MachineChange> changes = find_machine_changes(project_.workspace, lock_, locked_, again);
  if (changes.empty() || std::ranges::any_of(changes, [](const MachineChange& change) {
        return change.kind != MachineChange::Kind::presence;
      })) {
    locked_from_ = before;
  } else {
    locked_ = std::move(again);
  }
  return true;
}

}  // namespace gpustack
