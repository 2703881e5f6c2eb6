#include "cli/wrapping.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include "base/text.h"

namespace gpustack {
namespace {

constexpr std::size_t narrowest_column = 24;

std::string_view first_character(std::string_view text) {
  std::size_t size = 1;
  while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
  return text.substr(0, size);
}

/// The columns that one line of UTF-8 takes.
std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    // fmt knows which characters are wide: it pads the others.
    const bool is_wide = character.size() > 2 && fmt::formatted_size("{:2}", character) == character.size();
    width += is_wide ? 2 : 1;
    text.remove_prefix(character.size());
  }
  return width;
}

std::size_t indent_of(std::string_view line) { return std::min(line.find_first_not_of(' '), line.size()); }

/// The spaces at the start, and the word after them. A command in backticks is one word, so it can be copied.
std::string_view first_word(std::string_view text) {
  std::size_t end = indent_of(text);
  for (; end < text.size() && text[end] != ' '; ++end) {
    const std::size_t closing = text[end] == '`' ? text.find('`', end + 1) : std::string_view::npos;
    if (closing != std::string_view::npos) end = closing;
  }
  return text.substr(0, end);
}

std::string wrap_line(std::string_view line, std::size_t hang, std::size_t width) {
  std::string wrapped;
  for (std::size_t column = 0; !line.empty();) {
    std::string_view word = first_word(line);
    line.remove_prefix(word.size());
    if (column > hang && column + width_of(word) > width) {
      word = trim(word);
      if (word.empty()) break;
      // Without its indent, a long word may still fit on a line.
      const bool fits_only_further_left = hang + width_of(word) > width && width_of(word) <= width;
      column = fits_only_further_left ? width - width_of(word) : hang;
      wrapped += '\n' + std::string(column, ' ');
    }
    wrapped += word;
    column += width_of(word);
  }
  return wrapped;
}

std::size_t hang_of_row(std::string_view row, std::size_t width) {
  const std::size_t gap = row.rfind("  ");
  if (gap == std::string_view::npos) return 2;
  const std::size_t last_column = width_of(row.substr(0, gap + 2));
  if (last_column + narrowest_column > width) return std::min(indent_of(row) + 4, width / 3);
  // A line that is indented only a little is an item of a list, and its next must stand out.
  return last_column == indent_of(row) && last_column <= 4 ? last_column + 2 : last_column;
}

}  // namespace

std::size_t terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col != 0 ? size.ws_col : 80;
}

std::string shortened(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const std::string dots(std::min<std::size_t>(width, 3), '.');
  std::string kept;
  for (std::size_t column = dots.size();;) {
    const std::string_view character = first_character(text.substr(kept.size()));
    column += width_of(character);
    if (column > width) return kept + dots;
    kept += character;
  }
}

std::string wrap_message(std::string_view text, std::size_t hang, std::size_t width) {
  if (width == 0) return std::string(text);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t indent = indent_of(line);
    // Two columns past a literal's indent, so that the two cannot be confused.
    const std::size_t own_hang = indent >= 2 ? indent + 4 : lines.empty() ? hang : 2;
    lines.push_back(indent >= 4 ? std::string(line) : wrap_line(line, own_hang, width));
  }
  return join(lines, "\n");
}

std::string wrap_report(std::string_view text, std::size_t width) {
  if (width == 0) return std::string(text);
  const auto wrap_row = [&](std::string_view row) { return wrap_line(row, hang_of_row(row, width), width); };
  return join(transformed(split(text, '\n'), wrap_row), "\n");
}

}  // namespace gpustack
