#include <ctranslate2/utils.h>
#include <cublas_v2.h>
#include <curand_kernel.h>

__global__ void fill(int* out) { *out = 42; }

int cublas_major() {
  int major = 0;
  cublasGetProperty(MAJOR_VERSION, &major);
  return major;
}
