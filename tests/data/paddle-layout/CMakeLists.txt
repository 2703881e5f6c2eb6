# A stand-in with the paths, options and library names of Paddle 3.3, and one kernel.
cmake_minimum_required(VERSION 3.18)
project(paddle CXX)

option(WITH_PIP_CUDA_LIBRARIES "" ON)
if(NOT WITH_GPU OR NOT CUDA_ARCH_NAME STREQUAL Manual)
  message(FATAL_ERROR "only WITH_GPU and CUDA_ARCH_NAME=Manual build without a GPU")
endif()
if(WITH_PIP_CUDA_LIBRARIES AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_definitions(PADDLE_WITH_PIP_CUDA_LIBRARIES)
endif()

find_package(CUDA REQUIRED)
enable_language(CUDA)
set(CMAKE_CUDA_ARCHITECTURES OFF)
string(REPLACE "." "" numbers "${CUDA_ARCH_BIN}")
separate_arguments(numbers)
foreach(number IN LISTS numbers)
  string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_${number},code=sm_${number}")
endforeach()

find_path(CUDNN_INCLUDE_DIR cudnn.h PATHS ${CUDNN_ROOT}/include NO_DEFAULT_PATH REQUIRED)
find_library(CUDNN_LIBRARY libcudnn.so PATHS ${CUDNN_ROOT}/lib NO_DEFAULT_PATH REQUIRED)
find_path(NCCL_INCLUDE_DIR nccl.h PATHS ${NCCL_ROOT}/include NO_DEFAULT_PATH REQUIRED)
include_directories(. ${CUDA_TOOLKIT_INCLUDE} ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/paddle/libs)
add_library(phi_core SHARED paddle/phi/backends/dynload/dynamic_loader.cc)
add_library(phi_gpu SHARED paddle/phi/kernels/fill.cu)
target_link_libraries(phi_core PRIVATE ${CMAKE_DL_LIBS})

# The test adds it: the LAPACK in Paddle's wheel can be for another CPU.
file(COPY third_party/liblapack.so.3 DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_custom_target(
  wheel ALL
  COMMAND ${PYTHON_EXECUTABLE} ${PROJECT_SOURCE_DIR}/python/pack.py ${PY_VERSION} ${CUDA_VERSION}
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/python
  DEPENDS phi_core phi_gpu)
