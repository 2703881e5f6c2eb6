#include "system/process/uv_options.h"

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/value.h"

namespace gpustack {
namespace {

std::vector<UvOption> read_uv_options() {
  const TomlValue table =
      parse_toml(embedded_content(system_files(), "process/uv_options.toml"), "uv_options.toml");
  std::vector<UvOption> options;
  for (const TomlValue& section : table.children) {
    for (const TomlValue& row : section.children) {
      const std::string reach = row.string_or("reaches");
      const std::string& verdict = row.at("is").text;
      UvOption option{.section = section.key,
                      .reach = reach == "none"      ? UvOption::Reach::none
                               : reach == "project" ? UvOption::Reach::project
                                                    : UvOption::Reach::all,
                      .verdict = verdict == "honoured" ? UvOption::Verdict::honoured
                                 : verdict == "uv's"   ? UvOption::Verdict::uvs
                                                       : UvOption::Verdict::other,
                      .is_in_pyproject = row.boolean_or("in-pyproject", false)};
      for (const std::string_view name : split(row.at("names").text, ' ')) {
        option.name = name;
        if (!name.starts_with('-')) options.push_back(option);
      }
    }
  }
  return options;
}

}  // namespace

const std::vector<UvOption>& uv_options() {
  static const std::vector<UvOption> options = read_uv_options();
  return options;
}

const UvOption* find_uv_option(std::string_view name) { return find_by(uv_options(), &UvOption::name, name); }

}  // namespace gpustack
