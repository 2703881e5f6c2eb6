#include <gtest/gtest.h>

#include "platforms/fit.h"
#include "platforms/torch_symbols.h"

namespace gpustack {
namespace {

Architecture code(std::string_view name) { return Architecture::parse(name).value(); }
MajorMinor gpu(std::string_view hardware) { return find_hardware(hardware).value().capability; }

TEST(Fit, ATegrasCodeIsNoMinorOfOtherGpus) {
  EXPECT_FALSE(machine_code_runs(code("72"), gpu("t4g")));
  EXPECT_FALSE(machine_code_runs(code("87"), gpu("l4")));
  EXPECT_TRUE(machine_code_runs(code("87"), gpu("orin")));
  EXPECT_TRUE(machine_code_runs(code("86"), gpu("l4")));
}

TEST(Fit, ThorWasRenamed) {
  EXPECT_FALSE(machine_code_runs(code("101"), gpu("gb300")));
  EXPECT_FALSE(ptx_compiles(code("101"), gpu("gb300")));
  EXPECT_TRUE(ptx_compiles(code("101f"), gpu("thor")));
  EXPECT_TRUE(machine_code_runs(code("100"), gpu("gb300")));
}

TEST(TorchSymbols, GoByTheOutermostName) {
  for (const char* symbol :
       {"_ZN3c105ErrorD1Ev", "_ZNK2at10TensorBase7optionsEv", "_ZTIN5torch8autograd4NodeE",
        "aoti_torch_get_dim", "torch_call_dispatcher", "THPVariableClass"})
    EXPECT_TRUE(is_torch_symbol(symbol)) << symbol;
  for (const char* symbol : {"_ZNSt6vectorIN2at6TensorEED1Ev", "_Z6kernelN2at6TensorE", "atexit", "_Z", ""})
    EXPECT_FALSE(is_torch_symbol(symbol)) << symbol;
}

}  // namespace
}  // namespace gpustack
