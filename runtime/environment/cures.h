#pragma once

#include <set>
#include <string>
#include <vector>

#include "platforms/target.h"
#include "runtime/environment/python_environment.h"

namespace gpustack {

/// The words for what mends an environment. `gpustack sync` mends only a project's own, so they depend on
/// whose it is.
class Cures {
 public:
  enum class Owner { the_project, other_than_the_project, no_project };

  Cures() = default;
  Cures(const PythonEnvironment& environment, Owner owner);

  bool syncs() const { return owner_ == Owner::the_project; }
  bool is_of_base(const std::string& package) const { return of_base_.contains(package); }
  /// The machine that the manifest should describe.
  void set_machine(const Target& target) { machine_ = target; }

  /// `change` is to the manifest, as in "list `torch` under `frameworks`".
  std::string edit(const std::string& change, const std::string& package) const;
  std::string list(const std::string& package) const;
  std::string describe_machine(const std::string& package) const;
  std::string allow_cpu(const std::string& package) const;
  std::string reinstall(const Distribution& distribution) const;
  /// Of two packages with the same files.
  std::string keep_one(const Distribution& kept, const Distribution& other) const;
  /// With uv alone, and so that the packages find NVIDIA's libraries.
  std::string install(const std::vector<std::string>& requirements) const;
  std::string link_libraries() const;

  /// "`gpustack check WORDS`" and "`uv pip VERB WORDS`" for this environment.
  std::string check(const std::vector<std::string>& words) const;
  std::string pip(const std::string& verb, const std::vector<std::string>& words) const;

  /// Fills in {list}, {machine}, {reinstall}, {libraries} and {older-numpy}, for the cures of tables and
  /// probes.
  std::string fill_in(std::string cure, const Distribution& distribution) const;

 private:
  static std::string mend_base(const std::string& package);

  std::set<std::string> of_base_;
  fs::path python_ = "python";
  Owner owner_ = Owner::no_project;
  std::optional<Target> machine_;
  /// Its series, as "2.5".
  std::string numpy_;
};

}  // namespace gpustack
