#include "base/json.h"

#include "base/text.h"

namespace gpustack {

std::string json_line(const Json& json) {
  // Only the indented form has a space after each colon. Line ends in strings are escaped.
  const std::string lines = json.dump(0, ' ', false, Json::error_handler_t::replace);
  std::string line = replace_all(lines, ",\n", ", ");
  std::erase(line, '\n');
  return line;
}

}  // namespace gpustack
