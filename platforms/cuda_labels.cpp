#include "platforms/cuda_labels.h"

#include <fmt/format.h>

#include "base/text.h"

namespace gpustack {
namespace {

/// The digits that follow a word, and those after a dot behind them.
struct LabelNumber {
  std::string_view first;
  std::string_view second;
};

std::optional<LabelNumber> label_number_after(std::string_view word, std::string_view label) {
  if (!label.starts_with(word)) return std::nullopt;
  label.remove_prefix(word.size());
  const auto take_digits = [&] {
    if (label.starts_with('.')) label.remove_prefix(1);
    const std::string_view digits = label.substr(0, label.find_first_not_of("0123456789"));
    label.remove_prefix(digits.size());
    return digits;
  };
  const LabelNumber number{take_digits(), take_digits()};
  return number.first.empty() || number.first.size() > 4 ? std::nullopt : std::optional(number);
}

/// After the first of the words that has a number and is no part of another word. A commit may come before
/// it.
std::optional<LabelNumber> find_label_number(std::initializer_list<std::string_view> words,
                                             std::string_view label) {
  for (std::size_t at = 0; at < label.size(); ++at) {
    if (at > 0 && label[at - 1] > 'f' && label[at - 1] <= 'z') continue;
    for (const std::string_view word : words) {
      if (const auto number = label_number_after(word, label.substr(at))) return number;
    }
  }
  return std::nullopt;
}

std::optional<CudaLabel> cuda_in_label(std::string_view label) {
  const auto number = find_label_number({"cuda", "cu"}, label);
  if (!number || !number->first.starts_with('1')) return std::nullopt;
  const std::string_view minor =
      number->first.size() == 2 && number->second.size() == 1 ? number->second : "";
  return parse_cuda_label(fmt::format("cu{}{}", number->first, minor));
}

std::optional<MajorMinor> torch_in_label(std::string_view label) {
  const auto number = find_label_number({"torch", "pytorch", "pt"}, label);
  if (!number) return std::nullopt;
  const auto [first, second] = *number;
  if (!second.empty()) return MajorMinor::parse(fmt::format("{}.{}", first, second));
  // Without dots, "29" is 2.9, "210" is 2.10, "270" is 2.7.0 and "2100" is 2.10.0.
  const std::size_t digits = first.size() == 4 || (first.size() == 3 && first[1] == '1') ? 2 : 1;
  return MajorMinor::parse(fmt::format("{}.{}", first.front(), first.substr(1, digits)));
}

}  // namespace

std::optional<CudaLabel> parse_cuda_label(std::string_view word) {
  if (!word.starts_with("cu") || (word.size() != 4 && word.size() != 5)) return std::nullopt;
  const auto digits = parse_number(word.substr(2));
  if (!digits) return std::nullopt;
  const auto number = static_cast<int>(*digits);
  return word.size() == 5 ? CudaLabel{.cuda = {number / 10, number % 10}, .has_minor = true}
                          : CudaLabel{.cuda = {number, 0}};
}

std::string variant_name(MajorMinor cuda) { return fmt::format("cu{}{}", cuda.major, cuda.minor); }

std::optional<MajorMinor> variant_cuda(std::string_view variant) {
  const auto label = parse_cuda_label(variant);
  return label && label->has_minor ? std::optional(label->cuda) : std::nullopt;
}

bool is_variant_without_cuda(std::string_view variant) {
  return variant == "cpu" || variant == "xpu" || variant.starts_with("rocm");
}

BuildLabel parse_build_label(std::string_view label) {
  if (label.empty()) return {};
  return {.cuda = cuda_in_label(label),
          .torch = torch_in_label(label),
          .is_cpu_build = label.find("cpu") != std::string_view::npos || is_variant_without_cuda(label)};
}

std::optional<MajorMinor> cuda_of_version_label(std::string_view label) {
  const auto named = parse_build_label(label).cuda;
  if (!named) return std::nullopt;
  return named->has_minor ? named->cuda : usual_cuda(named->cuda.major);
}

std::optional<CudaLabel> cuda_of_word(std::string_view word) {
  if (!word.starts_with("cu")) return std::nullopt;
  word.remove_prefix(word.starts_with("cuda") ? 4 : 2);
  if (word.ends_with('x')) word.remove_suffix(1);
  return parse_cuda_label(fmt::format("cu{}", word));
}

bool mentions_gpu(std::string_view name) {
  const std::vector<std::string_view> words = split(name, '-');
  return std::ranges::any_of(words, [](std::string_view word) {
    return word.ends_with("cuda") || word == "gpu" || word == "nvidia" || cuda_of_word(word);
  });
}

std::optional<int> cuda_major_in_name(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  const auto label = dash != std::string_view::npos ? parse_cuda_label(name.substr(dash + 1)) : std::nullopt;
  return label && !label->has_minor ? std::optional(label->cuda.major) : std::nullopt;
}

std::string_view without_cuda_major(std::string_view name) {
  return cuda_major_in_name(name) ? name.substr(0, name.rfind('-')) : name;
}

std::optional<Architecture> architecture_in_name(std::string_view name) {
  const std::size_t at = name.rfind("-sm");
  return at != std::string_view::npos ? Architecture::parse(name.substr(at + 3)) : std::nullopt;
}

bool mentions_cuda_major(std::string_view name) {
  const std::vector<std::string_view> words = split(name, '-');
  return std::ranges::any_of(words, [](std::string_view word) {
    const auto label = parse_cuda_label(word);
    return label && !label->has_minor;
  });
}

}  // namespace gpustack
