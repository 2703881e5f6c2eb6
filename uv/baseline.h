#pragma once

#include <optional>
#include <string>
#include <vector>

#include "uv/files.h"
#include "uv/other_machines.h"
#include "uv/run_lock.h"

namespace gpustack {

/// What other machines get without gpustack: the project's own uv.lock, brought up to date by plain uv.
/// Finding it writes the user's own text to disk for a moment, and `rollback` undoes that.
class Baseline {
 public:
  /// `shared` is as UvFiles::shared, and `early` as EarlyLock::plain().
  Baseline(const Project& project, const Lock& lock, const std::vector<TomlEntry>& shared,
           const UvLock& early, UvLockRunner& uv, FileRollback& rollback);

  /// uv.lock as it was found.
  const UvLock& on_disk() const { return on_disk_; }
  /// Empty when plain uv cannot lock the project.
  const UvLock& lock() const { return locked_; }
  bool exists() const { return !locked_.text().empty(); }
  /// There was no uv.lock to start from, so lock() is made from nothing.
  bool is_new() const { return on_disk_.packages().empty(); }
  /// Why it cannot.
  const std::string& complaint() const { return complaint_; }
  /// Whether lock() is what uv makes of these files too.
  bool was_locked_from(const UvFiles& files) const;
  /// Whether it was locked with an entry of gpustack's for this key.
  bool has_entry(std::string_view key) const;
  /// The releases for other machines to keep: lock()'s, and for the rest, which frameworks bring,
  /// on_disk()'s.
  std::vector<const UvPackage*> releases() const;

  /// What the manifest's default index has changed, if it is new: lock() is made with it.
  std::vector<MachineChange> changes_of_index() const;

  /// uv trusts a uv.lock's lists of dependencies, though a merge may have mixed them up. This has uv work
  /// them out again, and takes the outcome if it has the same releases. It leaves the user's text on disk,
  /// unless it returns false.
  bool mend();

 private:
  bool takes(const UvLock& early);
  bool locks(const std::optional<std::string>& complaint);
  bool is_on_disk();
  void write_users_text();
  bool lock_old_releases();

  const Project& project_;
  const Lock& lock_;
  UvLockRunner& uv_;
  FileRollback& rollback_;
  const UvLock on_disk_;
  /// Without what gpustack had uv choose for its earlier targets.
  std::vector<const UvPackage*> old_releases_;
  OwnedEntries kept_;
  UvFiles locked_from_;
  UvLock locked_;
  std::string complaint_;
  bool has_new_default_index_ = false;
  bool was_mended_ = false;
};

}  // namespace gpustack
