#include "wheels/shipped_facts.h"

#include <fmt/format.h>
#include <algorithm>
#include <cstring>

#include "base/embedded.h"
#include "base/text.h"
#include "system/files.h"
#include "wheels/little_endian.h"

namespace gpustack {
namespace {

constexpr std::size_t sha256_digits = 64;

bool uses_shipped_facts() {
  return lower(environment_variable("GPU_STACK_SHIPPED_FACTS").value_or("")) != "off";
}

}  // namespace

// A file is a list of pairs of lines: `sha256 = [...]`, then `facts = {...}`. Only the one line is parsed.
std::optional<WheelFacts> find_shipped_facts(std::string_view package, std::string_view sha256) {
  if (sha256.size() != sha256_digits) return std::nullopt;
  const std::string name = fmt::format("shipped/{}.toml", package);
  for (const EmbeddedFile& file : wheels_files()) {
    if (file.name != name) continue;
    const std::string_view text = file.content;
    const auto* found =
        static_cast<const char*>(::memmem(text.data(), text.size(), sha256.data(), sha256.size()));
    if (found == nullptr || !uses_shipped_facts()) break;
    const std::size_t start = text.find('{', static_cast<std::size_t>(found - text.data()));
    return parse_facts_record(text.substr(start, text.find('\n', start) - start));
  }
  return std::nullopt;
}

// The file is a line that names the series, and then sorted pairs of 32-bit words: a digest, and a bit for
// each series that has it.
std::optional<TorchExports> find_shipped_exports(MajorMinor series) {
  std::string_view table = embedded_content(wheels_files(), "shipped/torch-symbols.bin");
  const std::vector<std::string_view> names = split(table.substr(0, table.find('\n')), ' ');
  const auto place = std::ranges::find(names, series.to_string());
  if (place == names.end() || !uses_shipped_facts()) return std::nullopt;
  table.remove_prefix(table.find('\n') + 1);
  // It is searched where it lies: copying out each series would double the time of a warm lock.
  return TorchExports{[table, bit = static_cast<unsigned>(place - names.begin())](std::uint32_t digest) {
    std::size_t first = 0;
    for (std::size_t end = table.size() / 8; first < end;) {
      const std::size_t middle = (first + end) / 2;
      const std::uint32_t found = u32_at(table, 8 * middle);
      if (found == digest) return ((u32_at(table, 8 * middle + 4) >> bit) & 1U) != 0;
      if (found < digest) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return false;
  }};
}

}  // namespace gpustack
