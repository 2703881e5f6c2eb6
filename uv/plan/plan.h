#pragma once

#include <vector>

#include "uv/files.h"
#include "uv/survey/survey.h"

namespace gpustack {

/// Turns a lock into the entries that make uv keep it. A pure function: it reads no file and asks no index.
UvFiles plan_uv_files(const Project& project, const Lock& lock, const std::vector<UvStack>& stacks,
                      const IndexSurvey& survey);

}  // namespace gpustack
