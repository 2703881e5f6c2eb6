#pragma once

#include <string>
#include <vector>

#include "base/toml/value.h"

namespace gpustack {

constexpr std::string_view gpu_question = "torch.cuda.is_available()";

/// What a source tree's files say of how it is built. None of its code is run for this.
struct SourceSurvey {
  bool has_cuda_sources = false;
  /// Its build scripts speak of CUDA.
  bool names_cuda = false;
  /// They import torch.
  bool uses_torch = false;
  /// They compile for CUDA by the answer to `gpu_question`, and have no switch to say otherwise.
  bool asks_for_gpu = false;
  /// Its own Python code drives a CUDA compiler.
  bool compiles_at_run_time = false;
  /// That is only a last resort, as its script builds a CUDA extension.
  bool also_compiles_ahead = false;
  /// It has next to nothing but its metadata.
  bool is_empty = false;
  /// It only downloads a wheel from its maker, or says where to get one.
  bool is_placeholder = false;
  /// The index that such a one names, or empty.
  std::string placeholder_for;

  /// The CUDA libraries whose headers it includes, by their names in a recipe. None if it needs no toolkit.
  std::vector<std::string> libraries;
  /// `build-system.requires`, and what its scripts use without saying so.
  std::vector<std::string> tools;
  /// As NAME=VALUE: the variables and the CMake options that turn its CUDA build on.
  std::vector<std::string> variables;
  std::vector<std::string> cmake_options;

  /// Left to uv, it would be built with whatever torch and toolkit there are.
  bool calls_for_recipe() const { return uses_torch || !libraries.empty(); }

  /// An inline table, for the lock and the cache.
  std::string to_toml() const;
  static SourceSurvey from_toml(const TomlValue& table);
  static SourceSurvey parse(std::string_view inline_table);
};

}  // namespace gpustack
