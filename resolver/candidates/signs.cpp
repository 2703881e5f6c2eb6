#include "resolver/candidates/signs.h"

#include "base/text.h"
#include "platforms/advice.h"

namespace gpustack {
namespace {

/// Metadata and a licence come to about this.
constexpr std::uint64_t largest_placeholder = 4000;

/// GPU code makes a wheel several times as large as the same release for a machine that has none.
bool dwarfs(std::uint64_t large, std::uint64_t small, bool is_beside_gpu) {
  if (small == 0) return false;
  return is_beside_gpu ? large > 2 * small && large > small + 10'000'000
                       : large > 3 * small && large > small + 40'000'000;
}

Signs find_signs(const Package& package, const Candidate& candidate, const Metadata& metadata) {
  Signs signs{.hints_at_gpu = hints_at_gpu(package.name, metadata)};
  if (candidate.listing == nullptr) return signs;
  const auto is_x86 = [](std::string_view name) {
    return name.ends_with("_x86_64.whl") && name.find("linux") != std::string_view::npos &&
           name.find("musl") == std::string_view::npos;
  };
  const auto is_wanted = [&](std::string_view name) {
    return is_x86(name) || name.find("-macosx") != std::string_view::npos;
  };
  for (PublishedFile& file : candidate.listing->page->files(candidate.release, is_wanted)) {
    if (!is_x86(file.name)) {
      signs.mac_size = std::max(signs.mac_size, file.size);
    } else if (!signs.x86 || file.size > signs.x86->size) {
      signs.x86 = std::move(file);
    }
  }
  return signs;
}

bool may_be_empty(const Candidate& candidate, const Build& build) {
  if (build.file.size == 0 || build.file.size > largest_placeholder) return false;
  const bool is_outgrown =
      candidate.listing != nullptr && candidate.release > 0 &&
      std::ranges::any_of(candidate.listing->page->files(0), [](const PublishedFile& file) {
        return file.is_wheel() && file.size > 25 * largest_placeholder;
      });
  // One that requires something is mostly just another name for that.
  return build.metadata->requirements.empty() ? is_numberless(candidate.version) || is_outgrown
                                              : is_numberless(candidate.version) && is_outgrown;
}

}  // namespace

Reads worth_reading(const Request& request, const Package& package, const Candidate& candidate,
                    const Build& build, bool is_beside_gpu) {
  const Metadata& metadata = *build.metadata;
  const PublishedFile& file = build.file;
  if (!build.signs) build.signs = find_signs(package, candidate, metadata);
  const Signs& signs = *build.signs;
  const bool is_suspect = signs.hints_at_gpu || package.is_listed || package.has_facts ||
                          package.was_pinned() || package.has_cuda_labels || candidate.is_fall_back() ||
                          request.suspects.contains(package.name) ||
                          !advice_on(package.name).gpu_form.empty() ||
                          (is_beside_gpu && package.name.find(torch_name()) != std::string::npos);
  const bool has_x86_wheel = signs.x86 && request.targets.front().platform.cpu != "x86_64";
  const bool is_larger_on_x86 = has_x86_wheel && dwarfs(signs.x86->size, file.size, is_beside_gpu);

  Reads reads{.emptiness = may_be_empty(candidate, build)};
  // Kernels add a fifth at the least, so a wheel of about the same size has none either.
  const bool may_differ =
      has_x86_wheel && (!file.is_platform_wheel() || signs.x86->size >= file.size + file.size / 5);
  if (is_larger_on_x86 || (is_suspect && may_differ)) reads.x86_wheel = signs.x86;
  reads.binaries = file.is_platform_wheel() &&
                   (is_suspect || is_larger_on_x86 || dwarfs(file.size, signs.mac_size, false));
  if (!file.is_wheel()) {
    reads.source = !build.survey && (is_suspect || is_beside_gpu || file.size <= small_sdist_size);
  } else {
    reads.kernels = telling_cuda_sources(
        metadata, find_by(request.requirements, &Requirement::name, package.name) != nullptr);
  }
  return reads;
}

}  // namespace gpustack
