#pragma once

#include <optional>

#include "platforms/wheel_facts.h"
#include "specs/metadata.h"

// What a package's metadata hints of the GPU. `lock` and `check` both go by these.

namespace gpustack {

/// Extras count, as that is where many GPU packages name their libraries.
bool names_cuda_library(const Metadata& metadata);
/// Extras do not count, as many CPU packages can be used with torch.
bool requires_torch(const Metadata& metadata);

/// Its binaries are worth reading in full.
bool hints_at_gpu(const std::string& name, const Metadata& metadata);

/// How many CUDA sources in its wheel would mean that it compiles them. Nothing when none would.
std::optional<std::uint64_t> telling_cuda_sources(const Metadata& metadata, bool is_named_by_user);
bool compiles_its_sources(std::optional<std::uint64_t> telling, const FileSurvey& survey, bool links_torch);

/// The version of a release that only reserves a name.
bool is_numberless(const Version& version);

}  // namespace gpustack
