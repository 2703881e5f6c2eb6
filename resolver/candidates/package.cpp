#include "resolver/candidates/package.h"

namespace gpustack {
namespace {

bool passes_but_for_symbols(const Package& package, const Candidate& candidate, const BuildFilter& filter) {
  // A base may have built cupy-cuda13x for itself, as cupy.
  if (!filter.project.empty() && filter.project != package.project_of(candidate) &&
      !(package.of_base() != nullptr &&
        (!candidate.cuda() || candidate.cuda_major() == find_framework(filter.project)->cuda_major)))
    return false;
  if (filter.has_code && candidate.build && candidate.build->lacks_code) return false;
  if (!filter.cuda_major) return true;
  if (candidate.is_cpu_build()) return false;
  // What is not known yet passes. It is asked again once the candidate has been read.
  if (candidate.cuda_major().value_or(*filter.cuda_major) != *filter.cuda_major) return false;
  const auto cuda = candidate.cuda();
  return !filter.cuda_minor || !cuda || cuda->minor == *filter.cuda_minor;
}

}  // namespace

bool Condition::admits(std::size_t index) const {
  if (!admits_version[index] || filter.empty()) return admits_version[index];
  const Candidate& candidate = package->candidates[index];
  if (!passes_but_for_symbols(*package, candidate, filter)) return false;
  const auto [entry, is_new] = has_symbols.try_emplace(candidate.exports);
  if (is_new) entry->second = missing_symbols(candidate, filter).empty();
  return entry->second;
}

bool Candidate::is_cpu_build() const {
  if (listing != nullptr && listing->is_twin) return true;
  if (build && build->recipe) return false;
  return build && (build->is_pure_stand_in || (build->facts && !build->facts->is_gpu_build));
}

bool Candidate::lacks_label_inside() const {
  return build->file.is_wheel() && !version.local().empty() &&
         build->metadata->version == version.without_local();
}

std::optional<MajorMinor> Candidate::cuda() const {
  if (build && build->facts) return build->facts->is_gpu_build ? build->facts->cuda : std::nullopt;
  if (listing != nullptr && listing->framework != nullptr && listing->framework->per_cuda_minor)
    return variant_cuda(listing->variant);
  const std::optional<MajorMinor> labelled = cuda_of_version_label(version.local());
  return labelled || !is_fall_back() ? labelled : variant_cuda(listing->variant);
}

std::optional<int> Candidate::cuda_major() const {
  if (const auto known = cuda()) return known->major;
  return listing != nullptr ? listing->cuda_major : std::nullopt;
}

std::optional<std::size_t> Package::best() const {
  for (const std::size_t index : ranking) {
    if (!candidates[index].is_rejected()) return index;
  }
  return std::nullopt;
}

const std::string& Package::project_of(const Candidate& candidate) const {
  if (direct != nullptr) return direct->metadata.name;
  return candidate.listing != nullptr ? candidate.listing->project : name;
}

std::vector<std::string> missing_symbols(const Candidate& torch, const BuildFilter& filter) {
  std::vector<std::string> missing;
  if (filter.symbols == nullptr || torch.exports == nullptr) return missing;
  for (const std::string& symbol : *filter.symbols) {
    if (!torch.exports->has(symbol)) missing.push_back(symbol);
  }
  return missing;
}

bool Package::passes(const Candidate& candidate, const BuildFilter& filter) const {
  return passes_but_for_symbols(*this, candidate, filter) && missing_symbols(candidate, filter).empty();
}

}  // namespace gpustack
