#pragma once

// What makes a venv see its base: a .pth file, which uv leaves alone. `--system-site-packages` would reach
// neither a base that is a venv itself nor one on PYTHONPATH.

#include "runtime/environment/python_environment.h"

namespace gpustack {

/// It sorts last, so that what the environment's other .pth files add comes before the base.
constexpr std::string_view base_layer_name = "zz_gpu_stack_base.pth";

std::string base_layer_text(const BaseLocation& base);
/// Nothing where a site-packages folder has no layer, or a damaged one.
std::optional<BaseLocation> read_base_layer(const fs::path& folder);

/// Writes the layer, or takes it away for no base. Each of the base's Python programs, such as torchrun, gets
/// a launcher unless the environment has its own, as it would else start without the environment's packages.
void lay_on_base(const PythonEnvironment& environment, const std::optional<BaseLocation>& base);

}  // namespace gpustack
