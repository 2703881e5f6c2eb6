#include "system/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace gpustack {

void prefer_huge_pages() {
#ifdef __GLIBC__
  constexpr int stretch = 32 << 20;
  constexpr int smallest_mapped_block = 2 << 20;
  ::mallopt(M_TOP_PAD, stretch);
  ::mallopt(M_MMAP_THRESHOLD, smallest_mapped_block);
  char* const old_end = static_cast<char*>(::sbrk(0));
  // Makes the heap grow now. Without `volatile` the compiler would drop the pair.
  void* volatile block = std::malloc(smallest_mapped_block / 2);
  std::free(block);
  const auto page = static_cast<std::uintptr_t>(::getpagesize());
  char* const start = old_end - reinterpret_cast<std::uintptr_t>(old_end) % page;
  ::madvise(start, static_cast<std::size_t>(static_cast<char*>(::sbrk(0)) - start), MADV_HUGEPAGE);
#endif
}

}  // namespace gpustack
