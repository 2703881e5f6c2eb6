#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "resolver/search/prefetcher.h"

namespace gpustack {

/// All that the solve has learnt. It learns only when the solve asks, and waits for each answer, so a solve
/// takes the same steps whatever the cache held and whichever download came first.
class Universe {
 public:
  /// While it waits, it also prefetches for the `upcoming` requests.
  Universe(const Request& request, Catalog& catalog, std::span<const Request> upcoming = {});

  const Request& request() const { return examiner_.request(); }
  const Target& target() const { return examiner_.target(); }
  Catalog& catalog() const { return examiner_.catalog(); }

  /// The package that answers to a name, which for a twin is its family.
  Package& package(const std::string& name);

  const std::vector<Package*>& in_play() const { return in_play_; }
  const std::vector<Dependency>& roots() const { return roots_; }
  Dependency depend(Need need);

  /// Grows whenever something is learnt that the solver has not seen.
  std::size_t knowledge() const { return knowledge_; }
  /// Set when the Error that ended the solve was a page's.
  const PageFailure& page_failure() const { return page_failure_; }

  /// Tells the prefetcher what the solve is about to need.
  void expect(const Dependency& dependency);
  void bring_into_play(Package& package);
  /// False when it was rejected, or when what was learnt changed the package's ranking.
  bool choose_file(const Choice& choice);
  /// Starts the download that load_metadata() waits for. The file must have been chosen.
  void request_metadata(const Choice& choice) const;
  void load_metadata(const Choice& choice, bool may_fail = false);
  /// Sets its backend or its small reads going.
  void start_inspecting(const Choice& choice) const;
  void start_reading(const Choice& choice, bool large_too = false) const;
  /// Whether inspect() would read all of a large wheel. It goes by the wheel's size, and not by the cache.
  bool is_costly_to_inspect(const Choice& choice) const;
  /// Reads the wheel, or runs the sdist's backend, if that is needed. The result is as for choose_file().
  bool inspect(const Choice& choice);
  /// From now on, this build takes no candidate of that package whose kernels are all for other GPUs.
  void insist_on_code(const Choice& requirer, const Package& required);
  /// The build must have its metadata.
  const std::vector<Dependency>& dependencies(const Choice& choice, const std::string& extra);

 private:
  void wait();
  /// Tells the prefetcher of the old locks' packages, so that they come all at once and not level by level.
  void expect_locked();
  void await_reads(const Choice& choice);
  /// Whether it is an sdist that would have to be run, of a package such as tensorrt, whose part
  /// tensorrt-cu13-libs has proved a placeholder. Older releases do that part's downloading themselves.
  bool is_behind_placeholder(const Choice& choice) const;
  bool take_in_facts(const Choice& choice);
  void attach_shipped_exports(Package& torch) const;
  bool lacks_exports(const Choice& torch) const;
  /// False when there was something to read.
  bool read_exports(const Choice& torch);

  Examiner examiner_;
  Prefetcher prefetcher_;
  std::deque<Package> packages_;
  std::unordered_map<std::string, Package*> by_name_;
  std::vector<Package*> in_play_;
  std::vector<Dependency> roots_;
  std::span<const Request> upcoming_;
  std::vector<std::unique_ptr<Universe>> scouts_;
  std::size_t knowledge_ = 0;
  /// Some package in play is a GPU package.
  bool has_gpu_package_ = false;
  /// Until then, the cache has had all, and guessing would only cost time.
  bool has_waited_ = false;
  std::unordered_set<const Condition*> expected_;
  std::size_t export_reads_ = 0;
  PageFailure page_failure_;
};

}  // namespace gpustack
