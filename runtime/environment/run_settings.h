#pragma once

#include "runtime/environment/python_environment.h"
#include "system/process/process.h"

namespace gpustack {

/// What activating the environment does, and no more.
void activate(const PythonEnvironment& environment, Process& process);

/// Puts the wheels' CUDA libraries before all others, and names a newer assembler for a package whose own
/// does not know this machine's GPU. A variable that the user has set for that stays.
void add_stack_settings(const PythonEnvironment& environment, Process& process);

}  // namespace gpustack
