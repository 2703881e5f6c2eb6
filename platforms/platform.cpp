#include "platforms/platform.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace gpustack {
namespace {

/// The macOS that a laptop is taken to run.
constexpr int macos_major = 14;
/// More than any minor number of Python or glibc, so that ranks can be stacked.
constexpr int rank_step = 1000;
constexpr int any_platform_rank = 1;

/// The number that follows `prefix` to the end of `text`, or -1.
int number_after(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return -1;
  const auto number = parse_number(text.substr(prefix.size()));
  return number && *number < rank_step ? static_cast<int>(*number) : -1;
}

/// `tag` is without its CPU.
int linux_tag_rank(std::string_view tag, int glibc_minor) {
  if (tag == "linux") return any_platform_rank + 1;
  if (const int needed = number_after(tag, "manylinux_2_"); needed >= 0) {
    return needed <= glibc_minor ? 2 * needed + 4 : 0;
  }
  const int needed = tag == "manylinux2014" ? 17 : tag == "manylinux2010" ? 12 : tag == "manylinux1" ? 5 : -1;
  return needed >= 0 && needed <= glibc_minor ? 2 * needed + 3 : 0;
}

int macos_tag_rank(std::string_view tag, std::string_view cpu_suffix) {
  constexpr std::string_view universal = "_universal2";
  const bool is_native = tag.ends_with(cpu_suffix);
  if (!is_native && !tag.ends_with(universal)) return 0;
  tag.remove_suffix(is_native ? cpu_suffix.size() : universal.size());
  const std::size_t last_underscore = tag.rfind('_');
  if (last_underscore == std::string_view::npos) return 0;
  const int major = number_after(tag.substr(0, last_underscore), "macosx_");
  const int minor = number_after(tag.substr(last_underscore), "_");
  if (major < 0 || minor < 0 || MajorMinor{major, minor} > MajorMinor{macos_major, 0}) return 0;
  return 2 * (major * 20 + minor) + (is_native ? 3 : 2);
}

/// The marker's strings, alone and joined.
std::vector<std::string> kernel_guesses(const Marker& marker) {
  constexpr std::size_t most_guesses = 256;
  std::vector<std::string> guesses = {"", "0", "999"};
  const std::string text = marker.to_string();
  const std::vector<std::string_view> pieces = split(text, '\'');
  for (std::size_t at = 1; at < pieces.size(); at += 2) {
    const std::size_t known = guesses.size();
    guesses.emplace_back(pieces[at]);
    for (std::size_t earlier = 1; earlier < known && guesses.size() < most_guesses; ++earlier) {
      guesses.push_back(guesses[earlier] + "-" + std::string(pieces[at]));
    }
  }
  return guesses;
}

}  // namespace

std::string Platform::name() const {
  return (system == "linux"    ? "Linux"
          : system == "darwin" ? "macOS"
          : system == "win32"  ? "Windows"
                               : system) +
         " " + cpu;
}

MajorMinor Platform::python_version() const { return series_of(python); }

MarkerEnvironment Platform::marker_environment() const {
  std::vector<std::uint64_t> numbers = python.release();
  numbers.resize(3);
  const std::string full_version = fmt::format("{}.{}.{}", numbers[0], numbers[1], numbers[2]);
  return {{"implementation_name", "cpython"},
          {"implementation_version", full_version},
          {"os_name", system == "win32" ? "nt" : "posix"},
          {"platform_machine", cpu},
          {"platform_python_implementation", "CPython"},
          {"platform_release", kernel_release},
          {"platform_system", system == "win32"    ? "Windows"
                              : system == "darwin" ? "Darwin"
                                                   : "Linux"},
          {"platform_version", kernel_version},
          {"python_full_version", full_version},
          {"python_version", python_version().to_string()},
          {"sys_platform", system}};
}

Marker Platform::marker() const {
  return Marker::parse(
      fmt::format("sys_platform == '{}' and platform_machine == '{}' and python_version == '{}'", system, cpu,
                  python_version().to_string()));
}

bool Platform::may_meet(const Marker& condition) const {
  MarkerEnvironment known = marker_environment();
  for (const char* open : {"implementation_name", "implementation_version", "platform_python_implementation",
                           "platform_release", "platform_version"})
    known.erase(open);
  return std::ranges::any_of(std::array{".0", ".99"}, [&](const char* patch) {
    known["python_full_version"] = known["python_version"] + patch;
    return condition.may_hold(known);
  });
}

std::optional<Platform> Platform::with_kernel_for(const Marker& condition) const {
  if (condition.evaluate(marker_environment())) return *this;
  const std::vector<std::string> guesses = kernel_guesses(condition);
  MarkerEnvironment environment = marker_environment();
  for (const std::string& version : guesses) {
    environment["platform_version"] = version;
    for (const std::string& release : guesses) {
      environment["platform_release"] = release;
      if (condition.evaluate(environment)) return Platform{system, cpu, python, glibc, release, version};
    }
  }
  return std::nullopt;
}

WheelTags::WheelTags(const Platform& platform)
    : system_(platform.system),
      cpu_suffix_("_" + lower(platform.cpu)),
      python_minor_(platform.python_version().minor),
      glibc_minor_(platform.glibc.minor) {}

int WheelTags::interpreter_rank(std::string_view python_tag, std::string_view abi_tag) const {
  // The order: this CPython's own ABI, its stable ABI, no ABI, older stable ABIs, and then any Python 3.
  if (const int minor = number_after(python_tag, "cp3"); minor >= 0) {
    if (minor > python_minor_) return 0;
    if (minor < python_minor_) return abi_tag == "abi3" ? 3 * rank_step + minor : 0;
    if (abi_tag == python_tag) return 4 * rank_step + 2;
    if (abi_tag == "abi3") return 4 * rank_step + 1;
    return abi_tag == "none" ? 4 * rank_step : 0;
  }
  if (abi_tag != "none") return 0;
  if (python_tag == "py3") return 2 * rank_step;
  const int minor = number_after(python_tag, "py3");
  if (minor < 0 || minor > python_minor_) return 0;
  return minor == python_minor_ ? 2 * rank_step + 1 : rank_step + minor;
}

int WheelTags::interpreter_rank(const WheelName& wheel) const {
  int best = 0;
  for (const std::string& python_tag : wheel.python_tags) {
    for (const std::string& abi_tag : wheel.abi_tags)
      best = std::max(best, interpreter_rank(python_tag, abi_tag));
  }
  return best;
}

int WheelTags::platform_rank(std::string_view tag, int glibc_minor) const {
  if (tag == "any") return any_platform_rank;
  if (system_ == "darwin") return macos_tag_rank(tag, cpu_suffix_);
  if (!tag.ends_with(cpu_suffix_)) return 0;
  tag.remove_suffix(cpu_suffix_.size());
  if (system_ == "win32") return tag == "win" ? any_platform_rank + 1 : 0;
  return linux_tag_rank(tag, glibc_minor);
}

std::optional<int> WheelTags::priority(const WheelName& wheel) const {
  int platform = 0;
  for (const std::string& tag : wheel.platform_tags)
    platform = std::max(platform, platform_rank(tag, glibc_minor_));
  if (platform == 0) return std::nullopt;
  const int interpreter = interpreter_rank(wheel);
  if (interpreter == 0) return std::nullopt;
  if (platform != any_platform_rank) return interpreter * 4 * rank_step + platform;
  // A wheel for any platform has no ABI, and comes after every wheel for this one.
  if (!contains(wheel.abi_tags, "none")) return std::nullopt;
  int pure = 0;
  for (const std::string& tag : wheel.python_tags) pure = std::max(pure, interpreter_rank(tag, "none"));
  return pure > 0 ? std::optional(pure) : std::nullopt;
}

bool WheelTags::suit(std::string_view file_name) const {
  const std::optional<WheelName> wheel = may_suit(file_name) ? WheelName::parse(file_name) : std::nullopt;
  return wheel && priority(*wheel);
}

bool WheelTags::may_suit(std::string_view file_name) const {
  const std::string_view tags = file_name.substr(file_name.rfind('-') + 1);
  const auto has = [&](std::string_view part) { return tags.find(part) != std::string_view::npos; };
  if (has("any.")) return true;
  if (system_ == "darwin") return has("macosx") && (has(cpu_suffix_) || has("universal"));
  return has(cpu_suffix_) && has(system_ == "linux" ? "linux" : "win");
}

WheelTags::Mismatch WheelTags::mismatch(const WheelName& wheel) const {
  const std::optional<MajorMinor> glibc = least_glibc(wheel);
  if (!glibc) return Mismatch::platform;
  return interpreter_rank(wheel) == 0 || glibc->minor == glibc_minor_ ? Mismatch::python : Mismatch::glibc;
}

std::optional<MajorMinor> WheelTags::least_glibc(const WheelName& wheel) const {
  constexpr int last_minor = 99;
  const auto suits_with = [&](int glibc_minor) {
    return std::ranges::any_of(wheel.platform_tags,
                               [&](const std::string& tag) { return platform_rank(tag, glibc_minor) > 0; });
  };
  if (!suits_with(last_minor)) return std::nullopt;
  int minor = glibc_minor_;
  while (!suits_with(minor)) ++minor;
  return MajorMinor{2, minor};
}

}  // namespace gpustack
