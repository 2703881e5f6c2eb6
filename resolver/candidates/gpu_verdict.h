#pragma once

#include "resolver/candidates/signs.h"

namespace gpustack {

Rejection rejection_of_placeholder();

/// Its own kernels are each for one GPU, and it pins another part of itself, which may have the general ones.
bool has_kernels_elsewhere(const Package& package, const Build& build);

/// Decides whether a build runs on every target's GPU.
class GpuJudge {
 public:
  GpuJudge(const Request& request, const Target& target, Catalog& catalog)
      : request_(request), target_(target), catalog_(catalog) {}

  /// By what is at hand: the knowledge files, the shipped facts, and the file's name and place.
  void judge_unread(const Package& package, const Candidate& candidate, Build& build) const;

  /// Whether a build that has its metadata may hold something that nothing at hand describes.
  bool must_read(const Package& package, const Candidate& candidate, const Build& build,
                 bool is_beside_gpu) const;
  /// What read_and_judge() will begin with.
  std::vector<WheelRead> first_reads(const Package& package, const Candidate& candidate, const Build& build,
                                     bool is_beside_gpu) const;
  void read_and_judge(const Package& package, const Candidate& candidate, Build& build,
                      bool is_beside_gpu) const;

  /// Takes in what a source's files say. If they call for a recipe, the build gets one.
  void judge_source(const Package& package, const Candidate& candidate, SourceSurvey survey,
                    Build& build) const;

 private:
  void judge_kept(const Package& package, Build& build) const;
  /// It is a prebuilt extension of the base's torch. No version tells that torch's symbols, so they are
  /// compared whatever the extension requires.
  bool owes_symbols(const Package& package, const Candidate& candidate, const Build& build) const;
  bool takes_general_recipe(const Package& package, const SourceSurvey& survey) const;
  Reads reads_of(const Package& package, const Candidate& candidate, const Build& build,
                 bool is_beside_gpu) const;
  void read_binaries(const Package& package, const Candidate& candidate, Build& build) const;
  /// Sets the rejection, if the build's facts call for one.
  void judge_facts(const Package& package, Build& build) const;
  std::optional<Rejection> check_label(const Package& package, const Candidate& candidate) const;
  std::optional<Rejection> check_listing(const Package& package, const Candidate& candidate) const;
  std::optional<Rejection> check_library(const Package& package, const Candidate& candidate,
                                         const Build& build) const;
  std::optional<Rejection> check_facts(const Package& package, const WheelFacts& facts) const;
  std::optional<Rejection> check_cuda_major(int major) const;
  bool assumes_fit(const Package& package) const;

  const Request& request_;
  /// The weakest of the request's.
  const Target& target_;
  Catalog& catalog_;
};

}  // namespace gpustack
