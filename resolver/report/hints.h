#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resolver/report/explanation.h"

namespace gpustack {

/// The ways past one stop of an explanation that no solve can try.
std::vector<std::string> find_untried_hints(const Explanation::Stop& stop, const Universe& universe);

struct DriverNeed {
  const Candidate* candidate = nullptr;
  const Target* target = nullptr;
  /// What the driver must offer.
  MajorMinor cuda;
};

/// Of the first of these candidates that fails only because a target's driver is too old.
std::optional<DriverNeed> find_driver_need(const Package& package, const std::vector<std::size_t>& rejected,
                                           const Universe& universe);
/// The same in words, for a lock that does without.
std::optional<std::string> suggest_driver(const Package& package, const std::vector<std::size_t>& rejected,
                                          const Universe& universe);

/// What advice.toml offers for a package that has no file worth having.
std::vector<std::string> advice_hints(const std::string& package);

}  // namespace gpustack
