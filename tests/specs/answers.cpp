// Answers questions about packaging standards, one a line, for test_against_packaging.py.
// A question is tab-separated fields; its answer is one line of JSON, which is null for invalid input.

#include <iostream>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "platforms/platform.h"
#include "specs/requirement.h"

namespace gpustack {
namespace {

using Question = std::vector<std::string_view>;

Version version_of(std::string_view text) {
  if (const auto version = Version::parse(text)) return *version;
  throw Error("not a version");
}

WheelName wheel_of(std::string_view text) {
  if (const auto wheel = WheelName::parse(text)) return *wheel;
  throw Error("not a wheel");
}

Json describe_version(std::string_view text) {
  Version version = version_of(text);
  if (version.packed() != 0) version = Version::from_packed(version.packed());
  return Json::array({version.to_string(), version.release(), version.is_prerelease(),
                      version.is_development(), version.local(), version.without_local().to_string()});
}

/// marker, extra, then the environment as name=value.
Json evaluate_marker(const Question& question) {
  MarkerEnvironment environment;
  for (std::size_t index = 3; index < question.size(); ++index) {
    const auto pair = split(question[index], '=');
    environment.emplace(pair.at(0), pair.at(1));
  }
  const Marker marker = Marker::parse(question.at(1));
  const auto holds = [&](const Marker& asked) { return asked.evaluate(environment, question.at(2)); };
  return Json::array({holds(marker), holds(Marker::parse(marker.to_string())), !holds(marker.negated())});
}

Json answer(const Question& question) {
  const std::string_view kind = question.at(0);
  const std::string_view subject = question.at(1);
  if (kind == "version") return describe_version(subject);
  if (kind == "marker") return evaluate_marker(question);
  if (kind == "requirement") return Requirement::parse(subject).to_string();
  if (kind == "contains") return Specifiers::parse(subject).contains(version_of(question.at(2)));
  if (kind == "order") {
    const auto order = version_of(subject) <=> version_of(question.at(2));
    return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
  }
  const WheelName wheel = wheel_of(subject);
  if (kind == "wheel") {
    return Json::array(
        {wheel.name, wheel.version.to_string(), wheel.python_tags, wheel.abi_tags, wheel.platform_tags});
  }
  const Platform platform{.cpu = std::string(question.at(2)),
                          .python = version_of(question.at(3)),
                          .glibc = {2, std::stoi(std::string(question.at(4)))}};
  return WheelTags(platform).priority(wheel).has_value();
}

}  // namespace
}  // namespace gpustack

int main() {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << gpustack::json_line(gpustack::answer(gpustack::split(line, '\t'))) << '\n';
    } catch (const gpustack::Error&) {
      std::cout << "null\n";
    }
  }
}
