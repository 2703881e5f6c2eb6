#include "runtime/report/shared_output.h"

#include <map>
#include <set>

#include "base/text.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

constexpr std::size_t piece_size = 1024;
constexpr std::size_t digest_size = 8;
constexpr std::string_view digests_start = R"(, "pieces": ")";

std::string digest_of_piece(std::string_view piece) {
  if (piece.ends_with('\n')) piece.remove_suffix(1);
  return sha256(piece).substr(0, digest_size);
}

std::string_view digests_in(std::string_view piece) {
  const std::size_t at = piece.starts_with("{\"") ? piece.find(digests_start) : std::string_view::npos;
  if (at == std::string_view::npos) return {};
  piece.remove_prefix(at + digests_start.size());
  return piece.substr(0, piece.find('"'));
}

std::string_view label_of(std::string_view line) {
  const std::size_t end = line.find_first_of(":\"{");
  return end != std::string_view::npos && line[end] == ':' ? line.substr(0, end + 1) : "";
}

}  // namespace

std::string line_with_piece_digests(const Json& report) {
  std::string line = json_line(report);
  const std::size_t first_end = json_line(Json::object({{report.begin().key(), report.front()}})).size() - 1;
  line.insert(first_end, std::string(digests_start) + '"');
  std::size_t count = 0;
  while ((count + 1) * piece_size < line.size() + count * digest_size) ++count;
  const std::size_t start = first_end + digests_start.size();
  if (start + count * digest_size >= piece_size) return line;
  line.insert(start, count * digest_size, '0');
  for (std::size_t at = 0; at < count; ++at) {
    line.replace(start + at * digest_size, digest_size,
                 digest_of_piece(std::string_view(line).substr((at + 1) * piece_size, piece_size)));
  }
  return line;
}

std::string with_pieces_rejoined(std::string_view text) {
  std::vector<std::string_view> pieces;
  std::map<std::string, std::string_view, std::less<>> by_digest;
  for (; !text.empty(); text.remove_prefix(pieces.back().size())) {
    pieces.push_back(text.substr(0, std::min(text.substr(0, piece_size).find('\n'), piece_size - 1) + 1));
    by_digest[digest_of_piece(pieces.back())] = pieces.back();
  }
  std::map<std::string_view, std::string> lines;
  std::set<std::string_view> used;
  for (const std::string_view first : pieces) {
    const std::string_view digests = first.size() == piece_size ? digests_in(first) : "";
    std::vector<std::string_view> rest;
    for (std::size_t at = 0; at < digests.size(); at += digest_size) {
      const auto found = by_digest.find(digests.substr(at, digest_size));
      if (found != by_digest.end()) rest.push_back(found->second);
    }
    if (rest.empty() || rest.size() * digest_size != digests.size()) continue;
    std::string& line = lines[first] = first;
    for (const std::string_view piece : rest) line += piece;
    used.insert(rest.begin(), rest.end());
  }
  std::string rejoined;
  for (const std::string_view piece : pieces) {
    if (const auto line = lines.find(piece); line != lines.end()) {
      rejoined += std::exchange(line->second, {});
    } else if (!used.contains(piece)) {
      rejoined += piece;
    }
  }
  return rejoined;
}

std::vector<TaskOutput> split_by_label(std::string_view text) {
  std::map<std::string_view, TaskOutput> by_label;
  std::size_t number = 0;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  for (std::string_view line : split(text, '\n')) {
    const std::string_view label = label_of(line);
    line.remove_prefix(label.size());
    if (!label.empty() && line.starts_with(' ')) line.remove_prefix(1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    TaskOutput& output = by_label[label];
    output.lines.emplace_back(output.text.size(), ++number);
    output.text += line;
  }
  std::vector<TaskOutput> outputs;
  for (auto& entry : by_label) outputs.push_back(std::move(entry.second));
  return outputs;
}

}  // namespace gpustack
