/* A stand-in for libcuda.so.1 and, under another name, for CUPTI. fake_driver.py builds it and
   sets the FAKE_CUDA_* variables that say what machine it plays. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long setting(const char* name, long fallback) {
  const char* value = getenv(name);
  return value ? atol(value) : fallback;
}

/* FAKE_CUDA_FAIL names a function that returns FAKE_CUDA_RESULT, or aborts when that is -1. */
static int outcome(const char* function) {
  const char* failing = getenv("FAKE_CUDA_FAIL");
  if (!failing || strcmp(failing, function) != 0) return 0;
  const long result = setting("FAKE_CUDA_RESULT", 999);
  if (result == -1) abort();
  return (int)result;
}

/* Its copy that plays CUPTI keeps all state in the one that plays the driver. */
static void* in_driver(const char* name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }

struct CallbackData {
  int site;
  const char* function;
  const void* parameters;
  const int* result;
};
typedef void (*Callback)(void*, int, uint32_t, const struct CallbackData*);
Callback subscriber;

int cuptiSubscribe(void** handle, Callback callback, void* data) {
  *handle = data;
  if (outcome(__func__) == 0) *(Callback*)in_driver("subscriber") = callback;
  return outcome(__func__);
}
int cuptiEnableDomain(uint32_t enable, void* handle, int domain) { return outcome(__func__); }

static int reported(const char* function, const void* parameters, int result) {
  for (int site = 0; subscriber && site < 2; ++site) {
    const struct CallbackData data = {site, function, parameters, &result};
    subscriber(NULL, 1, 0, &data);
  }
  return result;
}

/* As long as a real CUpti_ActivityKernel10. */
struct Record {
  uint32_t kind, unused[3];
  uint64_t start, end, completed;
  uint32_t device, rest[43];
};

struct Activity {
  void (*request)(uint8_t**, size_t*, size_t*);
  void (*complete)(void*, uint32_t, uint8_t*, size_t, size_t);
  int is_enabled;
  uint8_t* buffer;
  size_t size, filled;
  uint64_t clock;
} activity;

static void hand_over(struct Activity* state) {
  if (state->buffer) state->complete(NULL, 0, state->buffer, state->size, state->filled);
  state->buffer = NULL;
  state->filled = 0;
}

int cuptiActivityRegisterCallbacks(void* request, void* complete) {
  struct Activity* state = in_driver("activity");
  if (outcome(__func__) != 0) return outcome(__func__);
  /* The real one would hand one client's buffer to another. */
  if (state->buffer) abort();
  state->request = request;
  state->complete = complete;
  return 0;
}

int cuptiActivityEnable(int kind) {
  ((struct Activity*)in_driver("activity"))->is_enabled = kind == 10;
  return 0;
}

int cuptiActivityDisable(int kind) { return cuptiActivityEnable(0); }

int cuptiActivityFlushAll(uint32_t flags) {
  hand_over(in_driver("activity"));
  return 0;
}

int cuptiActivityGetNextRecord(uint8_t* buffer, size_t filled, struct Record** record) {
  *record = *record ? *record + 1 : (struct Record*)buffer;
  return (uint8_t*)*record < buffer + filled ? 0 : 12;
}

static __thread int current_device;

static void record_kernel(uint64_t nanoseconds) {
  size_t most = 0;
  if (!activity.is_enabled) return;
  if (activity.filled + sizeof(struct Record) > activity.size) hand_over(&activity);
  if (!activity.buffer) activity.request(&activity.buffer, &activity.size, &most);
  *(struct Record*)(activity.buffer + activity.filled) =
      (struct Record){.kind = 10,
                      .start = 1 + activity.clock,
                      .end = 1 + activity.clock + nanoseconds,
                      .device = current_device};
  activity.clock += nanoseconds;
  activity.filled += sizeof(struct Record);
}

/* Stream 7 is being captured. */
int cuStreamIsCapturing(void* stream, int* status) {
  *status = stream == (void*)7;
  return 0;
}

int cuInit(unsigned flags) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  const char* injected = getenv("CUDA_INJECTION64_PATH");
  if (outcome(__func__) != 0) return outcome(__func__);
  if ((visible && (*visible < '0' || *visible > '9')) || setting("FAKE_CUDA_COUNT", 1) == 0) return 100;
  void* library = injected ? dlopen(injected, RTLD_NOW) : NULL;
  if (library) ((int (*)(void))dlsym(library, "InitializeInjection"))();
  return 0;
}

int cuGetErrorName(int result, const char** name) {
  *name = result == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : NULL;
  return *name ? 0 : 1;
}

int cuDriverGetVersion(int* version) {
  *version = (int)setting("FAKE_CUDA_VERSION", 0);
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = (int)setting("FAKE_CUDA_COUNT", 1);
  return 0;
}

int cuDeviceGet(int* device, int index) {
  *device = index;
  return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  snprintf(name, (size_t)size, "%s", getenv("FAKE_CUDA_NAME"));
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  char name[64];
  snprintf(name, sizeof name, "FAKE_CUDA_ATTRIBUTE_%d", attribute);
  *value = (int)setting(name, 0);
  return 0;
}

int cuDeviceTotalMem_v2(size_t* total, int device) {
  *total = (size_t)setting("FAKE_CUDA_MEBIBYTES", 0) << 20;
  return 0;
}

int cuMemGetInfo_v2(size_t* available, size_t* total) {
  return cuDeviceTotalMem_v2(available, 0) + cuDeviceTotalMem_v2(total, 0);
}

/* The first number in CUDA_VISIBLE_DEVICES shifts the devices. */
int cuDeviceGetUuid_v2(unsigned char* uuid, int device) {
  memset(uuid, 0xa0 + device + (int)setting("CUDA_VISIBLE_DEVICES", 0), 16);
  return 0;
}

/* A context is its device's number. */
int cuDevicePrimaryCtxRetain(intptr_t* context, int device) {
  *context = device;
  return outcome(__func__);
}

int cuCtxSetCurrent(intptr_t context) {
  current_device = (int)context;
  return outcome(__func__);
}

int cuCtxGetCurrent(intptr_t* context) {
  *context = current_device;
  return 0;
}

int cuCtxGetDevice(int* device) {
  *device = current_device;
  return 0;
}

int cuCtxSynchronize(void) { return outcome(__func__); }
int cuModuleLoadData(void** module, const void* image) { return outcome(__func__); }
int cuModuleGetFunction(void** function, void* module, const char* name) { return outcome(__func__); }

int cuMemAlloc_v2(void** address, size_t size) {
  *address = calloc(1, size);
  return outcome(__func__);
}

int cuMemcpyHtoD_v2(void* to, const void* from, size_t size) {
  memcpy(to, from, size);
  return reported(__func__, NULL, 0);
}

int cuMemcpyDtoH_v2(void* to, const void* from, size_t size) {
  memcpy(to, from, size);
  return reported(__func__, NULL, 0);
}

/* With parameters, it does what gpustack's own kernel does. It takes a microsecond for each block. */
int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared, void* stream, void** parameters,
                   void** extra) {
  for (uint32_t thread = 0; parameters && thread < threads; ++thread) {
    const uint32_t seed = *(uint32_t*)parameters[1] + (uint32_t)setting("FAKE_CUDA_MISCOUNT", 0);
    (*(uint32_t**)parameters[0])[thread] = seed + thread * thread;
  }
  if (outcome(__func__) == 0 && stream != (void*)7) record_kernel(1000 * (uint64_t)grid_x);
  return reported(__func__, (void*[]){function, NULL, NULL, NULL, NULL, stream}, outcome(__func__));
}

/* The CUDA runtime reaches every other function through this one. */
int cuGetProcAddress_v2(const char* name, void** address, int version, uint64_t flags, int* status) {
  *address = NULL;
  if (strcmp(name, "cuLaunchKernel") == 0) *address = (void*)cuLaunchKernel;
  if (strcmp(name, "cuGetProcAddress") == 0) *address = (void*)cuGetProcAddress_v2;
  return *address ? 0 : 500;
}
