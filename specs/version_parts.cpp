#include "specs/version_parts.h"

#include <charconv>
#include <limits>
#include <tuple>

#include "base/text.h"
#include "specs/ascii.h"

namespace gpustack {
namespace {

using Phase = VersionParts::Phase;

/// No version holds this number, so adding one to any of them is safe.
constexpr std::uint64_t past_all_numbers = std::numeric_limits<std::uint64_t>::max();

/// A number that is too large stays in `text`, where it makes the version invalid.
bool take_number(std::string_view& text, std::uint64_t& number) {
  std::uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || value == past_all_numbers) return false;
  text.remove_prefix(end - text.data());
  number = value;
  return true;
}

bool take_number_after(char separator, std::string_view& text, std::uint64_t& number) {
  if (!text.starts_with(separator)) return false;
  std::string_view rest = text.substr(1);
  if (!take_number(rest, number)) return false;
  text = rest;
  return true;
}

void skip_separator(std::string_view& text) {
  if (!text.empty() && is_name_separator(text.front())) text.remove_prefix(1);
}

/// The number of a suffix such as ".post1", "-rc" or "dev_2". Longer spellings must come first.
std::optional<std::uint64_t> take_suffix(std::string_view& text,
                                         std::initializer_list<std::string_view> spellings) {
  std::string_view rest = text;
  skip_separator(rest);
  for (const std::string_view spelling : spellings) {
    if (!take_prefix(rest, spelling)) continue;
    skip_separator(rest);
    std::uint64_t number = 0;
    take_number(rest, number);
    text = rest;
    return number;
  }
  return std::nullopt;
}

void take_suffixes(std::string_view& text, VersionParts& parts) {
  const auto take_phase = [&](Phase phase, std::initializer_list<std::string_view> spellings) {
    if (parts.phase != Phase::final) return;
    if (const auto number = take_suffix(text, spellings)) {
      parts.phase = phase;
      parts.phase_number = *number;
    }
  };
  take_phase(Phase::alpha, {"alpha", "a"});
  take_phase(Phase::beta, {"beta", "b"});
  take_phase(Phase::candidate, {"rc", "c", "preview", "pre"});
  std::uint64_t post = 0;
  parts.post = take_number_after('-', text, post) ? post : take_suffix(text, {"post", "rev", "r"});
  parts.development = take_suffix(text, {"dev"});
}

bool is_numeric_segment(std::string_view segment) { return std::ranges::all_of(segment, is_ascii_digit); }

/// Empty when `text` is not a local version label.
std::string normal_local(std::string_view text) {
  std::string local;
  while (true) {
    std::string_view segment = take_while(text, is_ascii_alphanumeric);
    if (segment.empty()) return {};
    if (is_numeric_segment(segment)) {
      segment.remove_prefix(std::min(segment.find_first_not_of('0'), segment.size() - 1));
    }
    local += lower(segment);
    if (text.empty()) return local;
    skip_separator(text);
    local += '.';
  }
}

std::strong_ordering compare_locals(std::string_view left, std::string_view right) {
  const auto take_rank = [](std::string_view& text) {
    const std::string_view segment = take_while(text, is_ascii_alphanumeric);
    skip_separator(text);
    // Words come before numbers, and a longer number is a larger one.
    return std::pair(is_numeric_segment(segment) ? segment.size() : 0, segment);
  };
  while (!left.empty() && !right.empty()) {
    if (const auto order = take_rank(left) <=> take_rank(right); std::is_neq(order)) return order;
  }
  return left.size() <=> right.size();
}

auto suffix_rank(const VersionParts& parts) {
  // 1.0.dev1 comes before 1.0a1.
  const bool earliest = parts.phase == Phase::final && !parts.post && parts.development;
  return std::tuple(!earliest, parts.phase, parts.phase_number, parts.post ? *parts.post + 1 : 0,
                    parts.development.value_or(past_all_numbers));
}

}  // namespace

std::optional<VersionParts> VersionParts::parse(std::string_view text) {
  if (!text.empty() && !(is_ascii_digit(text.front()) && is_ascii_digit(text.back()))) {
    text = trim(text);
    take_prefix(text, "v");
  }
  VersionParts parts;
  if (!take_number(text, parts.release[0])) return std::nullopt;
  if (const std::uint64_t first = parts.release[0]; take_number_after('!', text, parts.release[0])) {
    parts.epoch = first;
  }
  while (parts.length < most_release_numbers && take_number_after('.', text, parts.release[parts.length])) {
    ++parts.length;
  }
  if (text.empty()) return parts;
  take_suffixes(text, parts);
  if (text.empty()) return parts;
  if (take_prefix(text, "+")) parts.local = normal_local(text);
  if (parts.local.empty()) return std::nullopt;
  return parts;
}

std::string VersionParts::to_string() const {
  constexpr std::array phase_names = {"a", "b", "rc"};
  std::string text = epoch == 0 ? "" : std::to_string(epoch) + '!';
  for (std::size_t index = 0; index < length; ++index) {
    if (index > 0) text += '.';
    text += std::to_string(release[index]);
  }
  if (phase != Phase::final) {
    text.append(phase_names[static_cast<std::size_t>(phase)]).append(std::to_string(phase_number));
  }
  if (post) text.append(".post").append(std::to_string(*post));
  if (development) text.append(".dev").append(std::to_string(*development));
  if (!local.empty()) text.append("+").append(local);
  return text;
}

std::strong_ordering VersionParts::compare(const VersionParts& other) const {
  if (epoch != other.epoch) return epoch <=> other.epoch;
  if (const auto order = release <=> other.release; std::is_neq(order)) return order;
  if (const auto order = suffix_rank(*this) <=> suffix_rank(other); std::is_neq(order)) return order;
  return compare_locals(local, other.local);
}

}  // namespace gpustack
