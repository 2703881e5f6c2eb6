# A library of its own, so that clang-tidy reads the targets in a build that cannot link them.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL targets.cpp)
target_link_libraries(fuzz_targets PUBLIC indexes runtime uv)

if(GPU_STACK_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
