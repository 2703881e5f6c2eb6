#pragma once

#include "runtime/environment/python_environment.h"
#include "system/process/process.h"

namespace gpustack {

/// What activating the environment does, and no more.
void activate(const PythonEnvironment& environment, Process& process);

/// Where packages that compile at first use look: under CUDA_HOME, else on PATH, else in /usr/local/cuda.
bool finds_nvcc();
/// The folder of NVIDIA's wheels with an nvcc, if `gpustack run` would offer it.
std::optional<fs::path> toolkit_in_wheels(const PythonEnvironment& environment);
/// Makes that the toolkit of the process.
void offer_compiler(const PythonEnvironment& environment, Process& process);

/// Puts the wheels' CUDA libraries before all others, and calls offer_compiler(). Where a package's own
/// assembler does not know this machine's GPU, it names a newer one, unless the user has.
void add_stack_settings(const PythonEnvironment& environment, Process& process);

}  // namespace gpustack
