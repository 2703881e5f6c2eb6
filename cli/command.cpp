#include "cli/command.h"

#include "base/text.h"
#include "cli/values.h"
#include "system/files.h"

namespace gpustack {

const Option* find_option_with_value(const std::vector<Option>& options, std::string_view flag) {
  const auto found = std::ranges::find_if(options, [&](const Option& option) {
    return option.takes_value() && contains(split(option.names, ','), flag);
  });
  return found != options.end() ? &*found : nullptr;
}

std::vector<Option> CommonFlags::options() {
  return {{"--project", "Run in this project folder", &project, takes::folder()},
          {"--offline", "Use only the cache, never the network", &network.offline},
          {"--refresh", "Ask the indexes again, however fresh the cache is", &network.refresh},
          {"--quiet,-q", "Print only data and errors", &quiet},
          {"--verbose,-v", "Also print each request and each command run", &verbose}};
}

fs::path CommonFlags::directory() const {
  const std::string chosen = project.value_or(environment_variable("UV_PROJECT").value_or(""));
  if (chosen.empty()) return fs::current_path();
  if (fs::path(chosen).filename() == "pyproject.toml" && fs::exists(chosen))
    return fs::canonical(fs::absolute(chosen).parent_path());
  if (!fs::is_directory(chosen)) {
    throw Error(fmt::format("the project folder {} does not exist", chosen));
  }
  return fs::canonical(chosen);
}

Option::Value interpreter_for_uv(const Option::Value& python) {
  return python && contains(*python, '/') ? fs::absolute(*python).string() : python;
}

}  // namespace gpustack
