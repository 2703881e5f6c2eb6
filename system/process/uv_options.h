#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpustack {

/// One name of uv_options.toml, which says what the fields mean.
struct UvOption {
  enum class Reach { all, project, none };
  enum class Verdict { honoured, uvs, other };

  std::string name;
  std::string section;
  Reach reach = Reach::all;
  Verdict verdict = Verdict::honoured;
  bool is_in_pyproject = false;

  bool is_variable() const { return name.front() >= 'A' && name.front() <= 'Z'; }
};

/// The settings and variables. The flags are left out.
const std::vector<UvOption>& uv_options();
/// Null for one that gpustack does not know.
const UvOption* find_uv_option(std::string_view name);

}  // namespace gpustack
