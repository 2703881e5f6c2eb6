#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "resolver/candidates/examiner.h"

namespace gpustack {

/// Keeps the network busy along the likely answer while the solve waits. It only warms the catalog: whatever
/// it guesses, and whichever of its downloads fail, the solve takes the same steps.
class Prefetcher {
 public:
  using PackageFinder = std::function<Package&(const std::string& name)>;

  Prefetcher(Examiner& examiner, PackageFinder find_package)
      : examiner_(examiner), find_package_(std::move(find_package)) {}

  /// Costs nothing until advance(), which a solve from a warm cache never calls.
  void expect(Package& package, const Need& need) { wishes_.push_back({&package, need}); }
  /// For a package that an old lock has. It may have left the project, so its requirements are not followed.
  void expect_alone(Package& package) { wishes_.push_back({.package = &package, .is_alone = true}); }
  /// A wheel of it has lost its place by what a read showed, and the next ones may too.
  void expect_runners_up(Package& package);
  /// Follows every wish as far as the answers so far allow.
  void advance();

 private:
  struct Guess {
    std::size_t index = 0;
    std::unique_ptr<Build> build;
    std::set<std::string> followed_extras;
    bool is_worth_a_read = false;
  };
  struct Wish {
    Package* package = nullptr;
    Need need;
    Guess* guess = nullptr;
    bool is_alone = false;
  };
  struct Trail {
    std::vector<Specifiers> seen;
    std::deque<Guess> guesses;
    /// Their requirements are followed as well.
    std::deque<Guess> runners_up;
  };

  /// False while it waits for an answer.
  bool follow(Wish& wish);
  Guess* guess_for(const Package& package, const Need& need);

  Examiner& examiner_;
  PackageFinder find_package_;
  std::vector<Wish> wishes_;
  std::map<const Package*, Trail> trails_;
};

}  // namespace gpustack
