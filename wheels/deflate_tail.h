#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpustack {

constexpr std::uint64_t deflate_tail_limit = 64U << 20U;

/// Given the last bytes of a deflate stream, as many of its last inflated bytes as those alone decide. None
/// if there is no way in, or if they inflate to more than `deflate_tail_limit`.
std::string inflate_tail(std::string_view input);

}  // namespace gpustack
