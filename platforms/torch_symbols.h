#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace gpustack {

/// Whether a symbol, as the linker spells it, belongs to one of torch's namespaces or to its C interface.
bool is_torch_symbol(std::string_view symbol);

/// "at::Tensor::options", without the parameters.
std::string symbol_in_words(const std::string& symbol);

/// The first few in words, and how many more there are.
std::string symbols_in_words(const std::vector<std::string>& symbols);

/// What one torch exports, as a 32-bit digest for each of its tens of thousands of symbols.
struct TorchExports {
  /// Null when nothing is known of them.
  std::function<bool(std::uint32_t)> has_digest;

  /// From sorted digests. With none, nothing is known.
  static TorchExports of(std::vector<std::uint32_t> digests);
  static std::uint32_t digest_of(std::string_view symbol);
  bool has(std::string_view symbol) const;
};

}  // namespace gpustack
