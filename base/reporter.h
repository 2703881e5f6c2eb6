#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpustack {

class Activity;

/// Where long-running work talks to the user. This base class drops everything.
class Reporter {
 public:
  /// Who writes to our stdout and stderr. uv draws its own progress, and the user's program gets none.
  enum class Writer { gpustack, uv, users_program };

  virtual ~Reporter() = default;

  /// What is happening now. It replaces the last status, and empty clears it.
  virtual void status(std::string_view /*text*/) {}
  /// Called by an Activity, which is shown after the status for as long as it lives.
  virtual void begin(const Activity& /*activity*/) {}
  virtual void end(const Activity& /*activity*/) {}
  /// This many more bytes have come from the network.
  virtual void count_received(std::uint64_t /*bytes*/) {}
  virtual void hand_output_to(Writer /*writer*/) {}

  /// Shown under --verbose only.
  virtual void detail(std::string_view /*text*/) {}
  /// A finished step, such as "Locked 31 packages".
  virtual void step(std::string_view /*text*/) {}
  virtual void note(std::string_view /*text*/, const std::vector<std::string>& /*hints*/) {}
  virtual void warning(std::string_view /*text*/, const std::vector<std::string>& /*hints*/) {}
  /// Asks a yes-or-no question. False when there is no terminal to ask on.
  virtual bool confirm(std::string_view /*question*/) { return false; }
};

}  // namespace gpustack
