#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "uv/stack.h"

namespace gpustack {

/// A kind of laptop or server that is no target, and gets ordinary packages from uv.
struct OtherPlatform {
  std::string name;
  Platform platform;
  /// Its OS and CPU, with any Python.
  Marker marker;
};

/// Linux on x86_64, macOS on Arm and Windows, but for any that a target has. `python` is taken to be theirs.
std::vector<OtherPlatform> other_platforms(const Lock& lock);

/// Foresees whether uv can lock requirements for another platform without walking back through old releases.
/// It follows a solved stack's metadata, and reads only pages.
class PlatformSurvey {
 public:
  PlatformSurvey(const UvStack& stack, const Platform& platform, Catalog& catalog);

  /// A package that these requirements bring, and that cannot be had on the platform.
  std::optional<std::string> find_obstacle(const std::vector<Requirement>& requirements);
  /// Whether there is a wheel for the platform, as against an sdist that it would have to compile.
  bool has_wheel(const Requirement& requirement);
  /// Whether requirements that met no obstacle bring this package.
  bool brings(const std::string& name) const { return visited_.contains({name, ""}); }

  /// The newest Python 3 for which the GPU packages that they bring all have wheels. Nothing for any.
  std::optional<std::uint64_t> newest_python() const;

 private:
  std::optional<std::string> follow(const Requirement& requirement, const std::string& extra);
  std::optional<std::string> visit(const Requirement& requirement);
  bool is_available(const Requirement& requirement, const LockedPackage& provider);

  const UvStack& stack_;
  Catalog& catalog_;
  MarkerEnvironment environment_;
  WheelTags tags_;
  /// Names with an extra.
  std::set<std::pair<std::string, std::string>> visited_;
  /// Of each GPU package whose wheels are made for single Pythons, the newest one's minor number.
  std::map<std::string, std::uint64_t> newest_pythons_;
};

/// Says that a platform is not in `environments`, and how to bring it back.
Note platform_left_out(const OtherPlatform& other, const std::string& reason);

}  // namespace gpustack
