#pragma once

#include <string>

namespace gpustack {

/// This machine, as uname() and the C library give it.
struct Host {
  std::string name;
  std::string cpu;
  std::string kernel_release;
  std::string kernel_version;
  std::string glibc;
};

Host this_host();

/// Those that this process may run on.
std::size_t usable_cores();

}  // namespace gpustack
