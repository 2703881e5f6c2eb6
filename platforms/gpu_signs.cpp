#include "platforms/gpu_signs.h"

#include "base/lists.h"
#include "platforms/cuda_libraries.h"
#include "platforms/frameworks.h"

namespace gpustack {

bool names_cuda_library(const Metadata& metadata) {
  return std::ranges::any_of(metadata.requirements, [](const Requirement& requirement) {
    return is_cuda_library_package(requirement.name);
  });
}

bool requires_torch(const Metadata& metadata) {
  return std::ranges::any_of(metadata.requirements, [](const Requirement& requirement) {
    return requirement.name == torch_name() && requirement.marker.extras().empty();
  });
}

bool hints_at_gpu(const std::string& name, const Metadata& metadata) {
  return requires_torch(metadata) || names_cuda_library(metadata) || metadata.is_classified_as_gpu ||
         mentions_gpu(name);
}

std::optional<std::uint64_t> telling_cuda_sources(const Metadata& metadata, bool is_named_by_user) {
  // torch's extension builder runs ninja.
  if (find_by(metadata.requirements, &Requirement::name, "ninja") != nullptr &&
      (requires_torch(metadata) || names_cuda_library(metadata)))
    return 1;
  // A kernel or two are for some side feature, as in peft.
  if (is_named_by_user && requires_torch(metadata)) return 3;
  return std::nullopt;
}

bool compiles_its_sources(std::optional<std::uint64_t> telling, const FileSurvey& survey, bool links_torch) {
  // Beside a compiled extension, sources are only left over.
  return telling && survey.cuda_sources >= *telling && !links_torch;
}

bool is_numberless(const Version& version) { return version < *Version::parse("0.1.dev0"); }

}  // namespace gpustack
