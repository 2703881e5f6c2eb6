#include "platforms/wheel_facts.h"

#include "base/text.h"

namespace gpustack {

std::optional<Architecture> Architecture::parse(std::string_view text) {
  char suffix = 0;
  if (text.ends_with('a') || text.ends_with('f')) {
    suffix = text.back();
    text.remove_suffix(1);
  }
  const auto number = parse_number(text);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  return Architecture{{static_cast<int>(*number / 10), static_cast<int>(*number % 10)}, suffix};
}

std::string Architecture::to_string() const {
  std::string text = std::to_string(capability.major * 10 + capability.minor);
  if (suffix != 0) text += suffix;
  return text;
}

std::vector<std::string> architecture_names(const std::vector<Architecture>& architectures) {
  return transformed(architectures, &Architecture::to_string);
}

std::string GpuCode::to_string() const {
  std::string text;
  for (const Architecture& architecture : sass) {
    text += (text.empty() ? "sm_" : " sm_") + architecture.to_string();
  }
  if (!ptx.empty()) text += text.empty() ? "PTX" : ", PTX";
  for (const Architecture& architecture : ptx) text += " " + architecture.to_string();
  return text;
}

std::string to_string(Evidence evidence) {
  if (evidence == Evidence::inspected) return "inspected";
  return evidence == Evidence::declared ? "declared" : "unknown";
}

}  // namespace gpustack
