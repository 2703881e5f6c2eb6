#include "platforms/torch_symbols.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/text.h"
#include "platforms/package_rules.h"

namespace gpustack {

bool is_torch_symbol(std::string_view symbol) {
  // What comes before the outermost name says whether it is a member, a table of virtuals or the like.
  if (symbol.starts_with("_Z"))
    symbol.remove_prefix(std::min(symbol.find_first_not_of("ZNKROTVIS", 2), symbol.size()));
  return std::ranges::any_of(torch_symbol_prefixes(),
                             [&](const std::string& prefix) { return symbol.starts_with(prefix); });
}

std::string symbol_in_words(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> words(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string_view text = words ? words.get() : symbol.c_str();
  return std::string(text.substr(0, text.find('(')));
}

std::string symbols_in_words(const std::vector<std::string>& symbols) {
  return list_in_words(first_few(transformed(symbols, symbol_in_words), 3));
}

TorchExports TorchExports::of(std::vector<std::uint32_t> digests) {
  if (digests.empty()) return {};
  return {[sorted = std::move(digests)](std::uint32_t digest) {
    return std::ranges::binary_search(sorted, digest);
  }};
}

// FNV-1a. The shipped digests depend on it.
std::uint32_t TorchExports::digest_of(std::string_view symbol) {
  std::uint32_t digest = 2166136261U;
  for (const unsigned char letter : symbol) digest = (digest ^ letter) * 16777619U;
  return digest;
}

bool TorchExports::has(std::string_view symbol) const { return has_digest && has_digest(digest_of(symbol)); }

}  // namespace gpustack
