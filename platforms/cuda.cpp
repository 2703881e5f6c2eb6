#include "platforms/cuda.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "platforms/cuda_labels.h"

namespace gpustack {
namespace {

struct CudaTable {
  struct Release {
    MajorMinor cuda;
    int driver = 0;
    MajorMinor ptx;
  };
  MajorMinor fallback;
  std::vector<MajorMinor> usual;
  std::vector<Release> releases;
};

CudaTable read_cuda_table() {
  const TomlValue document = parse_toml(embedded_content(platforms_files(), "cuda.toml"), "cuda.toml");
  const auto number = [](const TomlValue& value) { return MajorMinor::parse(value.text).value(); };
  CudaTable table{.fallback = number(document.at("default"))};
  for (const TomlValue& release : document.children_at("usual")) table.usual.push_back(number(release));
  for (const TomlValue& release : document.children_at("releases")) {
    const auto& cells = release.as_array();
    table.releases.push_back(
        {number(cells.at(0)), static_cast<int>(cells.at(1).as_integer()), number(cells.at(2))});
  }
  return table;
}

const CudaTable& cuda_table() {
  static const CudaTable table = read_cuda_table();
  return table;
}

std::optional<int> driver_branch(std::string_view driver) {
  driver = trim(driver);
  if (driver.starts_with('R') || driver.starts_with('r')) driver.remove_prefix(1);
  const auto version = MajorMinor::parse(driver);
  return version ? std::optional(version->major) : std::nullopt;
}

}  // namespace

std::optional<MajorMinor> MajorMinor::parse(std::string_view text) {
  constexpr std::uint64_t largest = 99999;
  std::vector<int> numbers;
  for (const std::string_view piece : split(trim(text), '.')) {
    const auto number = parse_number(piece);
    if (!number || *number > largest) return std::nullopt;
    numbers.push_back(static_cast<int>(*number));
  }
  if (numbers.empty() || numbers.size() > 4) return std::nullopt;
  return MajorMinor{numbers[0], numbers.size() > 1 ? numbers[1] : 0};
}

std::string MajorMinor::to_string() const { return fmt::format("{}.{}", major, minor); }

MajorMinor series_of(const Version& version) {
  std::vector<std::uint64_t> numbers = version.release();
  numbers.resize(2);
  return {static_cast<int>(numbers[0]), static_cast<int>(numbers[1])};
}

std::optional<MajorMinor> parse_cuda(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  for (const std::string_view prefix : {"cuda", "cu", "-", " ", "v"}) {
    if (rest.starts_with(prefix)) rest.remove_prefix(prefix.size());
  }
  if (rest.ends_with(".x") || rest.ends_with(".*")) rest.remove_suffix(2);
  const auto number = MajorMinor::parse(rest);
  if (!number) return std::nullopt;
  if (contains(rest, '.')) return number->major < 100 ? number : std::nullopt;
  if (number->major >= 100) return variant_cuda("cu" + std::to_string(number->major));
  return usual_cuda(number->major);
}

MajorMinor usual_cuda(int major) {
  for (const MajorMinor usual : cuda_table().usual) {
    if (usual.major == major) return usual;
  }
  return {major, 0};
}

std::vector<MajorMinor> cuda_releases() {
  return transformed(cuda_table().releases, [](const auto& release) { return release.cuda; });
}

MajorMinor default_cuda() { return cuda_table().fallback; }

std::optional<MajorMinor> cuda_of_driver(std::string_view driver) {
  const int branch = driver_branch(driver).value_or(0);
  std::optional<MajorMinor> newest;
  for (const auto& release : cuda_table().releases) {
    if (release.driver <= branch) newest = release.cuda;
  }
  return newest;
}

bool is_unlisted_driver(std::string_view driver) {
  return driver_branch(driver).value_or(0) > cuda_table().releases.back().driver;
}

std::string driver_for_cuda(MajorMinor cuda) {
  for (const auto& release : cuda_table().releases) {
    if (release.cuda >= cuda) return std::to_string(release.driver);
  }
  constexpr int branch_step = 5;
  return std::to_string(cuda_table().releases.back().driver + branch_step);
}

std::optional<MajorMinor> cuda_of_ptx(MajorMinor ptx) {
  if (ptx.major == 0) return std::nullopt;
  for (const auto& release : cuda_table().releases) {
    if (release.ptx >= ptx) return release.cuda;
  }
  // Past the table, the two are taken to go on in step.
  const auto& last = cuda_table().releases.back();
  if (ptx.major == last.ptx.major) {
    return MajorMinor{last.cuda.major, last.cuda.minor + ptx.minor - last.ptx.minor};
  }
  return MajorMinor{last.cuda.major + ptx.major - last.ptx.major, ptx.minor};
}

}  // namespace gpustack
