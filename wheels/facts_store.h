#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "platforms/torch_symbols.h"
#include "platforms/wheel_question.h"
#include "system/cache.h"
#include "wheels/background_reads.h"
#include "wheels/byte_source.h"

namespace gpustack {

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

std::unique_ptr<ByteSource> open_wheel(HttpClient& http, const WheelAddress& wheel,
                                       std::uint64_t wanted_tail = 0);

/// Reads wheels by ranges, or takes the cached result of an earlier read of the same kind.
class WheelStore {
 public:
  WheelStore(HttpClient& http, Reporter& reporter) : http_(http), reporter_(reporter), background_(http) {}

  // These block, and throw their faults.
  WheelFacts facts(const WheelAddress& wheel, ReadDepth depth);
  FileSurvey survey(const WheelAddress& wheel);
  TorchExports exports(const WheelAddress& wheel);

  /// Starts what one of those is likely to be asked, which changes none of their answers.
  void start(const WheelAddress& wheel, const WheelQuestion& question);
  bool is_reading(const WheelAddress& wheel, const WheelQuestion& question);
  /// As that of BackgroundReads.
  void await_any() { background_.await_any(); }

 private:
  std::string answer(const WheelAddress& wheel, const WheelQuestion& question);
  void read(HttpClient& http, const WheelAddress& wheel, const WheelQuestion& question);
  std::optional<std::string> recall(const WheelAddress& wheel, const WheelQuestion& question);
  void remember(const WheelAddress& wheel, const WheelQuestion& question, const std::string& record);

  HttpClient& http_;
  Reporter& reporter_;
  const Cache cache_{"wheel-facts-3"};
  std::mutex mutex_;
  /// Nothing where the disk is known not to have it.
  std::map<std::string, std::optional<std::string>> records_;
  /// Last, so that its threads end before the rest does.
  BackgroundReads background_;
};

}  // namespace gpustack
