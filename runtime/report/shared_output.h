#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

// What becomes of reports in the output that many tasks share. Slurm passes a line on in pieces of 1,024
// bytes. With --label each piece gets a line of its own; without, other tasks' pieces come between them.

namespace gpustack {

/// One line, with a field `pieces` after the first: the digests of its pieces from the second on.
std::string line_with_piece_digests(const Json& report);

/// Each such line whose pieces are all there is put together again.
std::string with_pieces_rejoined(std::string_view text);

/// What one task wrote, without its labels and line ends.
struct TaskOutput {
  std::string text;
  /// Where in `text` each line starts, and its number in the whole.
  std::vector<std::pair<std::size_t, std::size_t>> lines;
};

/// A label is all up to a line's first colon, as in "3: ", "n0:", "P0 0: " or "[1,0]<stdout>:".
std::vector<TaskOutput> split_by_label(std::string_view text);

}  // namespace gpustack
