#pragma once

#include "system/process/process.h"

namespace gpustack {

/// uv with these arguments, ready to run. uv is GPU_STACK_UV, else beside our executable, else on PATH.
/// An Error names a missing uv, or one that is too old. Inherited variables that choose an environment or a
/// project, or freeze a lock (VIRTUAL_ENV, UV_PYTHON, UV_PROJECT, UV_FROZEN and so on), are removed.
Process uv_process(std::vector<std::string> arguments);

/// The address of uv's built-in default index. uv is asked once, and the answer is cached. Unless `offline`,
/// uv may download a Python to answer with.
std::string uv_builtin_index(bool offline);

}  // namespace gpustack
