#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpustack {

using Placeholders = std::map<std::string, std::string>;

/// The names that stand in `text` as `{name}`. Other braces, such as those of `${NAME}`, are plain text, and
/// `{{name}}` stands for `{name}` itself.
std::vector<std::string> placeholders_in(std::string_view text);

/// One pass, so braces in a value stay text. A name with no value is an Error.
std::string fill_placeholders(std::string_view text, const Placeholders& values);

}  // namespace gpustack
