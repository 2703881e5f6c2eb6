#include <gtest/gtest.h>

#include <map>
#include "platforms/cuda_labels.h"

namespace gpustack {
namespace {

TEST(CudaLabels, ReadEverySpellingOfABuild) {
  const auto in_words = [](std::string_view text) {
    const BuildLabel label = parse_build_label(text);
    const std::string cuda = !label.cuda             ? "-"
                             : label.cuda->has_minor ? label.cuda->cuda.to_string()
                                                     : std::to_string(label.cuda->cuda.major);
    return cuda + " " + (label.is_for_an_image() ? "image" : label.torch ? label.torch->to_string() : "-");
  };
  for (const auto& [label, words] :
       std::map<std::string, std::string>{{"cu.13.0.torch.2.14", "13.0 2.14"},
                                          {"cu.12.8", "12.8 -"},
                                          {"cu12.8torch2.7.1cxx11abitrue", "12.8 2.7"},
                                          {"cu128torch2.7", "12.8 2.7"},
                                          {"cu13torch2.10cxx11abitrue", "13 2.10"},
                                          {"cu13torch26.02cxx11abitrue", "13 image"},
                                          {"cu130torch2.13git1a2b3c4", "13.0 2.13"},
                                          {"cu130.torch29", "13.0 2.9"},
                                          {"cu130.torch210", "13.0 2.10"},
                                          {"pt28cu128", "12.8 2.8"},
                                          {"pt214cu130", "13.0 2.14"},
                                          {"pt2.1.0cu121", "12.1 2.1"},
                                          {"a0e22dbpt1.11.0cpu", "- 1.11"},
                                          {"cu13.3torch2.13.glibc239", "13.3 2.13"},
                                          {"g3a92c6f3b.cu130", "13.0 -"},
                                          {"cuda12.cudnn89", "12 -"},
                                          {"ubuntu22.04", "- -"},
                                          {"opt24", "- -"},
                                          {"icu74", "- -"},
                                          {"torch270cu128", "12.8 2.7"},
                                          {"torch2100cu130", "13.0 2.10"},
                                          {"custom.1", "- -"}})
    EXPECT_EQ(in_words(label), words) << label;
}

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
