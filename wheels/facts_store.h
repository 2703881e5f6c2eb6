#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "platforms/torch_symbols.h"
#include "platforms/wheel_facts.h"
#include "system/http/client.h"
#include "wheels/byte_source.h"

namespace gpustack {

/// The full facts of this wheel of a (normalized) package, if they ship with gpustack.
/// GPU_STACK_SHIPPED_FACTS=off turns them off.
std::optional<WheelFacts> find_shipped_facts(std::string_view package, std::string_view sha256);

struct WheelAddress {
  /// http, https or file.
  std::string url;
  std::string file_name;
  /// Empty when it is not known, and then nothing is cached without an `identity`.
  std::string sha256;
  /// Text that changes when the file does, for one whose hash is not known.
  std::string identity;
  /// Zero when it is not known.
  std::uint64_t size = 0;
};

std::unique_ptr<ByteSource> open_wheel(HttpClient& http, const WheelAddress& wheel);

/// Reads the wheel by ranges, or takes the cached result of an earlier read of the same depth.
/// It blocks, and a fault is thrown.
WheelFacts fetch_wheel_facts(HttpClient& http, const WheelAddress& wheel, ReadDepth depth,
                             Reporter& reporter);

/// Likewise.
FileSurvey fetch_survey(HttpClient& http, const WheelAddress& file, Reporter& reporter);

/// What a series of torch exports, if that ships with gpustack.
std::optional<TorchExports> find_shipped_exports(MajorMinor series);
TorchExports fetch_torch_exports(HttpClient& http, const WheelAddress& wheel, Reporter& reporter);

}  // namespace gpustack
