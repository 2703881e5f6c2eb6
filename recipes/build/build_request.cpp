#include "recipes/build/build_request.h"

#include "base/text.h"
#include "platforms/frameworks.h"
#include "recipes/format/architectures.h"
#include "recipes/format/toolchain.h"

namespace gpustack {

std::vector<std::string> BuildRequest::libraries() const {
  std::vector<std::string> names = recipe.libraries;
  const std::vector<std::string>& of_torch = known_toolchain().torch_libraries;
  if (recipe.links_torch && recipe.needs_toolkit()) append(names, of_torch);
  sort_unique(names);
  return names;
}

BuildSituation BuildRequest::situation(std::string toolkit) const {
  const auto torch = locked.find(torch_name());
  return {.version = identity.version,
          .cuda = identity.cuda,
          .cpu = identity.cpu,
          .torch = torch != locked.end() ? std::optional(torch->second) : std::nullopt,
          .toolkit = std::move(toolkit)};
}

Placeholders BuildRequest::placeholders() const {
  return {
      {"architectures", architecture_setting(recipe.architectures, code)},
      {"cmake_architectures", architecture_setting({.format = "{sm}-real"}, code)},
      {"torch_architectures", architecture_setting({.format = "{dotted}"}, code)},
      {"capability",
       code.empty() ? ""
                    : replace_all(architecture_setting({.format = "{dotted}"}, {code.front()}), ".", ", ")},
      {"cpu", identity.cpu},
      {"cuda_major", std::to_string(identity.cuda.major)},
      {"python_version", identity.python.to_string()},
      {"version", identity.version.to_string()}};
}

}  // namespace gpustack
