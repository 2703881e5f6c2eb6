#pragma once

#include <string>
#include <vector>

#include "project/project.h"

// What the files that plan uv's entries have in common.

namespace gpustack {

/// One solved group of targets, which uv knows as one environment.
struct UvStack {
  const TargetGroup& group;
  const Request& request;
  const Solution& solution;
  /// The first of its targets. They all have the same packages.
  const LockedTarget& locked;

  const Marker& marker() const { return locked.stack_marker; }
  const Metadata* metadata(std::string_view name) const;
};

/// The variables of a machine that uv takes for this target. Where its marker asks about the kernel, they
/// name a kernel that passes.
MarkerEnvironment marker_environment_of(const LockedTarget& locked);

/// Waits for one of the catalog's answers, and throws its failure.
template <class Ask>
const auto& await_answer(Catalog& catalog, Ask ask) {
  for (auto answer = ask();; answer = ask()) {
    if (answer.failure != nullptr) throw *answer.failure;
    if (answer.value != nullptr) return *answer.value;
    catalog.wait();
  }
}

/// The page from which uv takes a package where gpustack gives it no source.
const ProjectPage& ordinary_page(const UvStack& stack, const std::string& name, Catalog& catalog);
/// None when the page lacks that release.
std::vector<PublishedFile> files_of_release(const ProjectPage& page, const Version& version);

/// True on none of the stacks.
Marker marker_of_the_rest(const std::vector<UvStack>& stacks);

}  // namespace gpustack
