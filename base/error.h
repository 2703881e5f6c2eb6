#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace gpustack {

/// The question could not be answered: bad input, the network, a missing tool. It ends in exit status 2.
/// "The answer is no" is never an Error; it is a Refusal.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::vector<std::string> hints = {})
      : std::runtime_error(message), hints_(std::move(hints)) {}

  const std::vector<std::string>& hints() const { return hints_; }

  /// A package's own build backend ran, and failed.
  bool is_a_backends = false;

 private:
  std::vector<std::string> hints_;
};

/// The answer is no, and why. It is returned, and ends in exit status 1.
struct Refusal {
  std::string message;
  std::vector<std::string> hints;
};

}  // namespace gpustack
