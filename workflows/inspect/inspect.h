#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "platforms/target.h"
#include "platforms/wheel_facts.h"
#include "project/settings/uv_settings.h"

namespace gpustack {

/// As the user typed them. An empty string is an option that was not given.
struct InspectOptions {
  /// A path, a URL, or a requirement such as "torch==2.16.0".
  std::string wheel;
  std::string hardware;
  std::string cuda;
  std::string driver;
  std::string glibc;
  std::string python;
  /// Which of a release's wheels to take when there is no `hardware`.
  std::string cpu;
  bool full = false;
  bool torch_symbols = false;

  fs::path directory;
  NetworkFlags network;
};

/// Whether the wheel's general code serves the known GPUs of one compute capability.
struct GpuSupport {
  std::vector<std::string> hardware;
  MajorMinor capability;
  bool runs = false;
  /// "sm_120", or "PTX 80, with a CUDA 13.2 driver".
  std::string how;
};

struct Inspection {
  /// Empty when the release has no wheel to read.
  std::string file_name;
  /// Without credentials. Empty for a path.
  std::string url;
  std::string sha256;
  ReadDepth depth = ReadDepth::quick;
  std::uint64_t bytes_fetched = 0;
  WheelFacts facts;
  std::vector<GpuSupport> gpus;
  /// Only when asked for.
  std::optional<std::vector<std::uint32_t>> torch_exports;

  std::optional<Target> target;
  /// Why the answer is no: a sentence that starts with the wheel or the release. Empty when it fits.
  std::string misfit;
  std::vector<std::string> notes;
};

/// Needs no project, but takes uv's index settings from `directory`.
Inspection inspect_wheel(const InspectOptions& options, Reporter& reporter);

}  // namespace gpustack
