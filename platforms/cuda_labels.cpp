#include "platforms/cuda_labels.h"

#include <fmt/format.h>

#include "base/text.h"

namespace gpustack {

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

std::optional<MajorMinor> cuda_of_version_label(std::string_view label) {
  const auto start = parse_cuda_label(label.substr(0, label.find_first_not_of("0123456789", 2)));
  if (!start) return std::nullopt;
  return start->has_minor ? start->cuda : usual_cuda(start->cuda.major);
}

std::optional<int> cuda_major_in_name(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  const auto label = dash != std::string_view::npos ? parse_cuda_label(name.substr(dash + 1)) : std::nullopt;
  return label && !label->has_minor ? std::optional(label->cuda.major) : std::nullopt;
}

bool mentions_cuda_major(std::string_view name) {
  const std::vector<std::string_view> words = split(name, '-');
  return std::ranges::any_of(words, [](std::string_view word) {
    const auto label = parse_cuda_label(word);
    return label && !label->has_minor;
  });
}

}  // namespace gpustack
