#include "base/quoting.h"

#include <fmt/core.h>

#include <cctype>

#include "base/json.h"
#include "base/text.h"

namespace gpustack {
namespace {

bool is_ascii(char byte) { return (byte & 0x80) == 0; }

bool is_plain(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains(punctuation, letter);
  });
}

}  // namespace

std::string double_quoted(std::string_view text) {
  std::string result;
  result.reserve(text.size() + 2);
  result += '"';
  std::size_t at = 0;
  while (at < text.size() && text[at] >= ' ' && text[at] <= '~' && text[at] != '"' && text[at] != '\\') ++at;
  for (result += text.substr(0, at); at < text.size(); ++at) {
    const char byte = text[at];
    if (!is_ascii(byte)) {
      // The JSON writer knows what is UTF-8. It cannot quote the rest: digests in users' locks depend on
      // these escapes.
      const std::string_view run(text.begin() + at, std::find_if(text.begin() + at, text.end(), is_ascii));
      const std::string literal = json_line(run);
      result.append(literal, 1, literal.size() - 2);
      at += run.size() - 1;
    } else if (byte == '"' || byte == '\\') {
      result += {'\\', byte};
    } else if (byte == '\n') {
      result += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      result += byte;
    }
  }
  result += '"';
  return result;
}

std::string toml_strings(const std::vector<std::string>& items) {
  return "[" + join(transformed(items, double_quoted), ", ") + "]";
}

std::string toml_key(std::string_view key) {
  return is_plain(key, "-_") ? std::string(key) : double_quoted(key);
}

std::string shell_words(const std::vector<std::string>& words) {
  const auto safe = transformed(words, [](const std::string& word) {
    return is_plain(word, "-_./=:,+@%") ? word : "'" + replace_all(word, "'", "'\\''") + "'";
  });
  return join(safe, " ");
}

}  // namespace gpustack
