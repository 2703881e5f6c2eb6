#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "uv/files.h"
#include "uv/survey/survey.h"

namespace gpustack {

/// What the plan gives up when uv shows that the whole of it would not lock, or would change other machines.
struct Concessions {
  /// Every requirement of an extra or group that is left out of a target, or is for another maker's GPUs, is
  /// kept off the target. Otherwise only those that clash with its versions are.
  bool narrows_left_out = false;
  /// The manifest's `exclude-newer` is not handed to uv.
  bool keeps_date_to_targets = false;
  /// Releases that uv is left to read for itself.
  std::set<std::string> undescribed;
};

/// Turns a lock into the entries that make uv keep it. A pure function: it reads no file and asks no index.
UvFiles plan_uv_files(const Lock& lock, const std::vector<UvStack>& stacks, const IndexSurvey& survey,
                      const Concessions& concessions);

}  // namespace gpustack
