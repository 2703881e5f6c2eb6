#pragma once

#include <string>
#include <vector>

#include "recipes/build/toolkit.h"

namespace gpustack {

struct Prerequisite {
  enum class State { present, missing, unchecked };

  std::string name;
  State state = State::unchecked;
  /// Where it is, or why what is here will not do.
  std::string detail;
  /// The system packages that have it, by package manager.
  std::map<std::string, std::string> packages;
  /// What to do, where no system package helps.
  std::string cure;
};

/// What this machine brings to a build.
struct BuildSetup {
  CudaToolkit toolkit;
  /// An interpreter, or a version for uv to download.
  std::string python;
  /// CXX, or else g++.
  std::vector<std::string> compiler_command;
  /// The first line of its --version.
  std::string compiler;
  int jobs = 1;
  std::vector<Prerequisite> prerequisites;
  /// False when the build is for another machine, of which nothing could be checked.
  bool is_here = true;
  /// Those that the machine may have.
  std::vector<std::string> package_managers;
};

/// This machine's glibc, if the wheel is for its CPU.
std::optional<MajorMinor> glibc_that_must_run(const BuildIdentity& identity);

/// Changes nothing. On a machine of another CPU than the target's, it checks nothing else either.
BuildSetup find_build_setup(const BuildRequest& request);

/// The same for a dry run, which is also for another machine when the target's glibc shows another system.
BuildSetup preview_build_setup(const BuildRequest& request, const Target& target);

/// One command for all the system packages that are not known to be present, then each other cure.
std::vector<std::string> prerequisite_cures(const BuildSetup& setup);

}  // namespace gpustack
