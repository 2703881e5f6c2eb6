#pragma once

#include <memory>

#include "resolver/candidates/file_choice.h"
#include "resolver/candidates/gpu_verdict.h"
#include "resolver/candidates/listings.h"
#include "resolver/candidates/needs.h"

namespace gpustack {

/// Learns about packages and builds, in steps of rising cost. It never waits for the catalog and keeps no
/// state of the solve, so the solve and the prefetcher can share it.
class Examiner {
 public:
  Examiner(const Request& request, Catalog& catalog);
  Examiner(const Examiner&) = delete;
  Examiner& operator=(const Examiner&) = delete;

  const Request& request() const { return request_; }
  /// The request's target, or for several, one with the oldest CUDA and glibc among them.
  const Target& target() const { return target_; }
  Catalog& catalog() const { return catalog_; }
  const NeedFinder& needs() const { return needs_; }

  /// Fills in what the request and the knowledge files say of a new package.
  void introduce(Package& package) const;
  /// Lists and ranks its candidates, as gather_candidates() does.
  bool open(Package& package, PageFailure& failure);

  /// Chooses the file and judges it by what is at hand.
  std::unique_ptr<Build> choose_file(const Package& package, const Candidate& candidate);
  /// Null with no failure while it is on its way.
  Answer<Metadata> ask_metadata(const Package& package, const Candidate& candidate, const Build& build) const;
  void adopt_metadata(const Package& package, const Candidate& candidate, const Metadata& metadata,
                      Build& build) const;

  /// Starts an sdist's backend, so that several can run at once.
  void start_inspecting(const Build& build) const;
  /// The reads of wheels that inspect() will begin with.
  std::vector<WheelRead> first_reads(const Package& package, const Candidate& candidate, const Build& build,
                                     bool is_beside_gpu) const;
  /// Whether inspect() has anything to do, by what is known now.
  bool must_inspect(const Package& package, const Candidate& candidate, const Build& build,
                    bool is_beside_gpu) const;
  /// The costly last step: runs the sdist's backend, and reads what may tell about the GPU.
  void inspect(const Package& package, const Candidate& candidate, Build& build, bool is_beside_gpu);

 private:
  void prepare(const Package& package, const Candidate& candidate, Build& build) const;
  void fall_back_to_pure_wheel(const Package& package, const Candidate& candidate, Build& build);
  void fall_back_to_source(const Package& package, const Candidate& candidate, Build& build);
  const Metadata* declared_metadata(const std::string& project, const Version& version) const;
  std::optional<Rejection> check_metadata(const Package& package, const Candidate& candidate,
                                          const Build& build) const;

  const Request& request_;
  Catalog& catalog_;
  Target target_;
  FileChooser files_;
  GpuJudge judge_;
  NeedFinder needs_;
};

}  // namespace gpustack
