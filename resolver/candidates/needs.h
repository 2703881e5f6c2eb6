#pragma once

#include <string>
#include <vector>

#include "resolver/candidates/package.h"

namespace gpustack {

/// Works out what is required on the target: markers, the user's overrides, and what a GPU build must have.
class NeedFinder {
 public:
  NeedFinder(const Request& request, const Target& target);

  std::vector<Need> of_user() const;
  /// What a build that has its metadata always needs, or what one of its extras adds to that.
  std::vector<Need> of_build(const Package& package, const Candidate& candidate, const Build& build,
                             const std::string& extra) const;

 private:
  void add_declared(const std::vector<Requirement>& requirements, const std::string& extra,
                    Need::Source source, std::vector<Need>& needs) const;
  void add_published(const Metadata& metadata, const std::string& extra, std::vector<Need>& needs) const;
  void add(Requirement requirement, Need::Source source, std::vector<Need>& needs) const;
  void add_gpu_needs(const Package& package, const Candidate& candidate, const Build& build,
                     std::vector<Need>& needs) const;

  const Request& request_;
  const Target& target_;
  MarkerEnvironment environment_;
};

/// The CUDA libraries that a build loads and that no wheel provides.
std::vector<std::string> system_libraries(const WheelFacts& facts, const Target& target);

}  // namespace gpustack
