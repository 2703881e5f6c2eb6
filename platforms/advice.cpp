#include "platforms/advice.h"

#include <map>

#include "base/embedded.h"
#include "base/toml/value.h"

namespace gpustack {

const Advice& advice_on(std::string_view package) {
  static const Advice none;
  static const auto rows = [] {
    std::map<std::string, Advice, std::less<>> read;
    const TomlValue table = parse_toml(embedded_content(platforms_files(), "advice.toml"), "advice.toml");
    for (const TomlValue& row : table.children) {
      read[row.key] = {row.string_or("gpu-form"),        row.string_or("instead"),
                       row.string_or("successor"),       row.string_or("really"),
                       row.string_or("same-version-as"), row.string_or("kernels-in"),
                       row.string_or("needs-extra")};
    }
    return read;
  }();
  const auto found = rows.find(package);
  return found != rows.end() ? found->second : none;
}

}  // namespace gpustack
