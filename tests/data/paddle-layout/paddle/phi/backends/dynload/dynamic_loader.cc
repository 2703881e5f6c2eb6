#include <cudnn.h>
#include <dlfcn.h>
#include <nccl.h>
#include <nvjpeg.h>

#include <string>

#include "paddle/phi/backends/dynload/nvtx.h"

#ifdef PADDLE_WITH_PIP_CUDA_LIBRARIES
#error Paddle would open other names than those below
#endif

// As in Paddle, each name becomes a std::string, so the optimiser may leave no trace of it in the binary.
[[gnu::noinline]] static int fails(const std::string& name) { return !dlopen(name.c_str(), RTLD_LAZY); }

extern "C" int count_missing_libraries() {
  return fails("libcublas.so") + fails("libcublasLt.so") + fails("libcuda.so") + fails("libcudnn.so") +
         fails("libcufft.so") + fails("libcurand.so") + fails("libcusolver.so") + fails("libcusparse.so") +
         fails("libnccl.so") + fails("libnvjpeg.so") + fails("libnvrtc.so");
}
