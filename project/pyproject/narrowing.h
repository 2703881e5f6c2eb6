#pragma once

// Keeps a user's requirement or source off the targets by a clause at the end of its marker. The clause is
// added to the text as it was typed, and is known again by its form, so taking it out gives back the same
// bytes.

#include <string>
#include <string_view>
#include <vector>

#include "specs/marker.h"

namespace gpustack {

enum class MarkerHost { marker, requirement };

/// `text` is a TOML string's content, and `quote` the quote that may stand in it.
std::string narrowed_text(std::string text, MarkerHost host, const std::vector<Marker>& stacks,
                          char quote = '\'');
/// Undoes it, also after a formatter has changed spaces and quotes.
std::string widened_text(std::string text, MarkerHost host);

/// Without the spaces, quotes and parentheses that formatters change.
std::string squeezed(std::string_view text);

}  // namespace gpustack
