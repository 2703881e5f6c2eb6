#include <gtest/gtest.h>

#include "platforms/cuda_labels.h"

namespace gpustack {
namespace {

TEST(CudaLabels, TellAVariantFromAMajor) {
  EXPECT_EQ(variant_cuda("cu128"), (MajorMinor{12, 8}));
  for (const char* word : {"cu12", "cu1300", "cuda", "cu12x", "cpu", ""})
    EXPECT_FALSE(variant_cuda(word)) << word;
  EXPECT_EQ(cuda_of_version_label("cu126torch2.7"), (MajorMinor{12, 6}));
  EXPECT_EQ(cuda_of_version_label("cu12torch2.5"), (MajorMinor{12, 8}));
  EXPECT_FALSE(cuda_of_version_label("c"));
}

TEST(CudaLabels, InANameCountOnlyAsAWord) {
  EXPECT_EQ(cuda_major_in_name("cudf-cu13"), 13);
  for (const char* name : {"cu13", "spconv-cu120", "tensorrt-cu13-libs", "occu13"})
    EXPECT_FALSE(cuda_major_in_name(name)) << name;
  EXPECT_TRUE(mentions_cuda_major("tensorrt-cu13-libs"));
  EXPECT_FALSE(mentions_cuda_major("spconv-cu120"));
}

}  // namespace

}  // namespace gpustack
