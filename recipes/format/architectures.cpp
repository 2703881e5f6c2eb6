#include "recipes/format/architectures.h"

#include "base/text.h"

namespace gpustack {

MajorMinor first_cuda_for(const std::vector<Architecture>& code) {
  MajorMinor first;
  for (const Architecture& piece : code) {
    first = std::max(first, unlisted_hardware("x86_64", piece.capability).first_cuda);
  }
  return first;
}

std::variant<std::vector<Architecture>, Refusal> choose_architectures(const ArchitectureRule& rule,
                                                                      const std::vector<Target>& targets,
                                                                      MajorMinor cuda) {
  std::vector<Architecture> code;
  for (const Target& target : targets) {
    const Hardware& gpu = target.hardware;
    if (gpu.capability < rule.oldest) {
      return Refusal{fmt::format("the recipe needs compute capability {} or later, and {} has {}",
                                 rule.oldest.to_string(), gpu.name, gpu.capability.to_string())};
    }
    const auto replaced = rule.replaced.find(gpu.capability);
    const Architecture own =
        replaced != rule.replaced.end() ? replaced->second : Architecture{gpu.capability};
    // Plain code for the first GPU of a generation runs on the later ones.
    const Architecture sibling{{gpu.capability.major, 0}};
    if (first_cuda_for({own}) <= cuda) {
      code.push_back(own);
    } else if (!rule.is_exact && first_cuda_for({sibling}) <= cuda) {
      code.push_back(sibling);
    } else {
      return Refusal{fmt::format("the recipe needs CUDA {} or later to compile for {}",
                                 first_cuda_for({own}).to_string(), gpu.name)};
    }
  }
  sort_unique(code);
  return code;
}

std::string architecture_setting(const ArchitectureRule& rule, const std::vector<Architecture>& code) {
  std::vector<std::string> words;
  for (const Architecture& piece : code) {
    const std::string suffix = piece.suffix != 0 ? std::string(1, piece.suffix) : "";
    words.push_back(fill_placeholders(
        rule.format, {{"sm", piece.to_string()}, {"dotted", piece.capability.to_string() + suffix}}));
  }
  return join(words, rule.separator);
}

}  // namespace gpustack
