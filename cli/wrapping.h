#pragma once

#include <string>
#include <string_view>

namespace gpustack {

/// The columns of the terminal on this descriptor, as it is now. Zero when it is no terminal.
std::size_t terminal_width(int descriptor);

/// Where it is too wide, its end gives way to "...".
std::string shortened(std::string_view text, std::size_t width);

// These break lines at spaces alone, and not between backticks. A width of zero changes nothing.

/// A message whose first line goes on under column `hang`. A later line that starts with four spaces is for
/// copying, and stays as it is.
std::string wrap_message(std::string_view text, std::size_t hang, std::size_t width);
/// Sentences and tables. A row goes on under its last column.
std::string wrap_report(std::string_view text, std::size_t width);

}  // namespace gpustack
