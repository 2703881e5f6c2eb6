#include "runtime/machine/cuda_driver.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <string_view>
#include <thread>
#include <vector>

namespace gpustack {
namespace {

// Old enough for every driver to compile, for every GPU. Thread i writes seed + i * i.
constexpr const char* squares_kernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry squares(.param .u64 results, .param .u32 seed) {
  .reg .u32 %r<4>;
  .reg .u64 %rd<4>;
  ld.param.u64 %rd1, [results];
  ld.param.u32 %r1, [seed];
  cvta.to.global.u64 %rd1, %rd1;
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r3, %r2, %r2, %r1;
  mul.wide.u32 %rd2, %r2, 4;
  add.u64 %rd3, %rd1, %rd2;
  st.global.u32 [%rd3], %r3;
  ret;
}
)";

// Values of CUdevice_attribute.
constexpr int attribute_integrated = 18;
constexpr int attribute_compute_mode = 20;
constexpr int attribute_major = 75;
constexpr int attribute_minor = 76;
constexpr int attribute_uses_host_page_tables = 100;

template <std::size_t size>
void keep_text(std::array<char, size>& field, const char* text) {
  field.fill(0);
  if (text != nullptr) std::string_view(text).copy(field.data(), size - 1);
}

/// Calls the driver by name, which needs no CUDA header, and records each call before it is made.
class DriverCaller {
 public:
  DriverCaller(void* library, DriverCall& record) : library_(library), record_(&record) {}

  template <class... Values>
  bool operator()(const char* function, Values... values) const {
    keep_text(record_->function, function);
    record_->result = invoke(function, values...);
    if (record_->result == 0) return true;
    const char* name = nullptr;
    if (invoke("cuGetErrorName", record_->result, &name) == 0) keep_text(record_->result_name, name);
    return false;
  }

  /// For answers that we can do without.
  template <class... Values>
  int invoke(const char* function, Values... values) const {
    const auto address = reinterpret_cast<int (*)(Values...)>(dlsym(library_, function));
    return address != nullptr ? address(values...) : driver_lacks_function;
  }

 private:
  void* library_;
  DriverCall* record_;
};

bool describe_device(const DriverCaller& call, int index, DeviceAnswers& answers) {
  int device = 0;
  if (!call("cuDeviceGet", &device, index)) return false;
  call.invoke("cuDeviceGetAttribute", &answers.integrated, attribute_integrated, device);
  call.invoke("cuDeviceGetAttribute", &answers.compute_mode, attribute_compute_mode, device);
  call.invoke("cuDeviceGetAttribute", &answers.uses_host_page_tables, attribute_uses_host_page_tables,
              device);
  call.invoke("cuDeviceGetUuid_v2", answers.uuid.data(), device);
  call.invoke("cuDeviceTotalMem_v2", &answers.memory, device);
  return call("cuDeviceGetName", answers.name.data(), static_cast<int>(answers.name.size()) - 1, device) &&
         call("cuDeviceGetAttribute", &answers.major, attribute_major, device) &&
         call("cuDeviceGetAttribute", &answers.minor, attribute_minor, device);
}

void launch_on_device(void* library, int index, DeviceAnswers& answers) {
  const DriverCaller call(library, answers.launch);
  constexpr unsigned threads = 32;
  std::array<std::uint32_t, threads> results{};
  int device = 0;
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  void* const none = nullptr;
  std::uint64_t buffer = 0;
  auto seed = static_cast<std::uint32_t>(1000003 * (index + 1));
  std::array<void*, 2> parameters{&buffer, &seed};
  bool right =
      call("cuDeviceGet", &device, index) && call("cuDevicePrimaryCtxRetain", &context, device) &&
      call("cuCtxSetCurrent", context) && call("cuModuleLoadData", &module, squares_kernel) &&
      call("cuModuleGetFunction", &kernel, module, "squares") &&
      call("cuMemAlloc_v2", &buffer, sizeof results) &&
      call("cuLaunchKernel", kernel, 1U, 1U, 1U, threads, 1U, 1U, 0U, none, parameters.data(), none) &&
      call("cuCtxSynchronize") && call("cuMemcpyDtoH_v2", results.data(), buffer, sizeof results);
  for (std::uint32_t thread = 0; thread < threads; ++thread) {
    right = right && results[thread] == seed + thread * thread;
  }
  std::size_t total = 0;
  call.invoke("cuMemGetInfo_v2", &answers.free_memory, &total);
  answers.result_is_right = right;
  answers.launch_ended = true;
}

}  // namespace

void ask_driver(DriverAnswers& answers, bool launches) {
  keep_text(answers.start.function, "dlopen");
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) return keep_text(answers.load_error, dlerror());
  link_map* loaded = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0) keep_text(answers.library, loaded->l_name);

  const DriverCaller call(library, answers.start);
  call.invoke("cuDriverGetVersion", &answers.version);
  int count = 0;
  if (!call("cuInit", 0U) || !call("cuDeviceGetCount", &count)) return;
  count = std::clamp(count, 0, static_cast<int>(answers.devices.size()));
  for (int index = 0; index < count; ++index) {
    if (!describe_device(call, index, answers.devices[index])) return;
  }
  answers.device_count = count;

  // A context takes a few tenths of a second, which eight GPUs should not pay one after another.
  std::vector<std::jthread> threads;
  for (int index = 0; launches && index < count; ++index) {
    threads.emplace_back(launch_on_device, library, index, std::ref(answers.devices[index]));
  }
}

}  // namespace gpustack
