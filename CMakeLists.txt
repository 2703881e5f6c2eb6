cmake_minimum_required(VERSION 3.22)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(gpustack VERSION ${version} LANGUAGES C CXX ASM)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)

option(GPU_STACK_TESTS "Build the tests" OFF)
option(GPU_STACK_FUZZ "Link the fuzzer, which needs clang" OFF)
option(GPU_STACK_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A unity build compiles each folder as one source.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# -O3 takes longer to build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

include(cmake/dependencies.cmake)
include(cmake/folders.cmake)

# Each folder may include only those it names here, and theirs.
add_folder(base USES fmt::fmt)
add_folder(system USES base)
add_folder(specs USES base)
add_folder(platforms USES specs)
add_folder(resolver USES platforms)
add_folder(wheels USES platforms system)
add_folder(indexes USES resolver wheels)
add_folder(recipes USES wheels)
add_folder(runtime USES wheels EMBEDS ${PROJECT_BINARY_DIR}/libwitness.so)
add_folder(project USES resolver system)
add_folder(uv USES project recipes)
add_folder(workflows USES indexes runtime uv)
add_folder(cli USES workflows)

# The check writes this library out and has other programs load it.
file(GLOB witness_sources CONFIGURE_DEPENDS runtime/witness/*.c)
add_library(witness MODULE ${witness_sources})
target_link_libraries(witness PRIVATE settings ${CMAKE_DL_LIBS})
# Its host is built without the sanitizers that we may be built with, and it relies on tail calls.
target_compile_options(witness PRIVATE -O2 -fvisibility=hidden -fno-sanitize=all)
target_link_options(witness PRIVATE -s -fno-sanitize=all)
add_dependencies(runtime witness)

add_executable(gpustack cli/main.cpp)
target_link_libraries(gpustack PRIVATE cli)
target_compile_definitions(gpustack PRIVATE GPU_STACK_VERSION="${PROJECT_VERSION}")

include(cmake/install.cmake)

if(GPU_STACK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
