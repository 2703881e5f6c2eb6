#include "specs/name.h"

#include "specs/ascii.h"

namespace gpustack {

std::string normalize_name(std::string_view name) {
  std::string normal(name);
  std::size_t length = 0;
  for (const char letter : name) {
    if (!is_name_separator(letter)) {
      normal[length++] = ascii_lower(letter);
    } else if (length == 0 || normal[length - 1] != '-') {
      normal[length++] = '-';
    }
  }
  normal.resize(length);
  return normal;
}

bool is_valid_name(std::string_view name) {
  return !name.empty() && is_ascii_alphanumeric(name.front()) && is_ascii_alphanumeric(name.back()) &&
         std::ranges::all_of(name, is_name_letter);
}

}  // namespace gpustack
