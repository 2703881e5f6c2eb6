#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "base/url.h"

namespace gpustack {

/// Input as a complaint may quote it: short, and without credentials or control codes.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 120;
  return printable(cut_short(hide_credentials(text), longest));
}

}  // namespace gpustack
