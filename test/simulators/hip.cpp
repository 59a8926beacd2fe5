// Stands in for libamdhip64 and its one GPU. A "GPU binary" is the path of a library that holds the device
// code, compiled for the CPU; a kernel runs as one thread, with one or two words as arguments.
//
// HIP_KILOHERTZ is the rate that it states, or `fail`. The clock runs at HIP_TRUE_HERTZ until the program
// sets it.

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <string>

namespace {

// hipDeviceAttributeWallClockRate, which is newer than Debian's headers.
constexpr int wallClockRate = 10017;

std::optional<unsigned long long> set_ticks;
unsigned long long launches = 0;
hipError_t last_error = hipSuccess;

std::map<const void*, void*>& onDevice() {
  static std::map<const void*, void*> addresses;
  return addresses;
}

// Never destroyed, since exit handlers use it.
std::map<const char*, size_t>& allocations() {
  static auto* sizes = new std::map<const char*, size_t>;
  return *sizes;
}

bool isAllocated(const void* memory, size_t bytes) {
  const char* start = static_cast<const char*>(memory);
  auto after = allocations().upper_bound(start);
  return after != allocations().begin() &&
         start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

// As before HIP 7, each call sets the last error. The runtime ends in an exit handler.
hipError_t succeed() {
  static bool hasEnded = false;
  [[maybe_unused]] static const int isEntered = std::atexit([] { hasEnded = true; });
  return last_error = hasEnded ? hipErrorDeinitialized : hipSuccess;
}

hipError_t fail() {
  return last_error = hipErrorInvalidValue;
}

}  // namespace

extern "C" {

void stand_in_set_clock(unsigned long long ticks) {
  set_ticks = ticks;
}

void stand_in_spend(unsigned long long ticks) {
  *set_ticks += ticks;
}

// What the device code calls in place of `llvm.amdgcn.*`.
unsigned long long stand_in_s_memrealtime() {
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  return set_ticks ? *set_ticks : 1 + now.count() * std::stod(std::getenv("HIP_TRUE_HERTZ"));
}

unsigned long long stand_in_s_memtime() {
  return 16 * stand_in_s_memrealtime();
}

const void* stand_in_dispatch_ptr() {
  static const unsigned short packet[] = {0, 0, 1, 1, 1, 0, 1, 0, 1, 0, 1, 0};
  return packet;
}

unsigned long long stand_in_dispatch_id() {
  return launches;
}

unsigned long long stand_in_ballot() {
  return 1;
}

unsigned long long stand_in_readfirstlane(unsigned long long word) {
  return word;
}

// Ids and hardware registers.
unsigned stand_in_zero() {
  return 0;
}

void* __hipRegisterFatBinary(const char* const* wrapper) {
  return dlopen(wrapper[1], RTLD_NOW);
}

void __hipUnregisterFatBinary(void*) {}

void __hipRegisterFunction(void* module, const void* host, const char* name) {
  onDevice()[host] = dlsym(module, name);
}

void __hipRegisterVar(void* module, const void* host, const char* name) {
  onDevice()[host] = dlsym(module, name);
}

hipError_t __hipPopCallConfiguration(dim3*, dim3*, size_t*, hipStream_t*) {
  return fail();
}

hipError_t hipPeekAtLastError() {
  return last_error;
}

hipError_t hipGetLastError() {
  const hipError_t error = last_error;
  last_error = hipSuccess;
  return error;
}

hipError_t hipGetDeviceCount(int* count) {
  *count = 1;
  return succeed();
}

hipError_t hipGetDevice(int* device) {
  *device = 0;
  return succeed();
}

hipError_t hipSetDevice(int device) {
  return device == 0 ? succeed() : fail();
}

hipError_t hipRuntimeGetVersion(int* version) {
  *version = HIP_VERSION;
  return succeed();
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  const std::string rate = std::getenv("HIP_KILOHERTZ");
  if (attribute != wallClockRate || device != 0 || rate == "fail") return fail();
  *value = std::stoi(rate);
  return succeed();
}

hipError_t hipMalloc(void** memory, size_t bytes) {
  *memory = std::memset(std::malloc(bytes), 0xa5, bytes);
  allocations()[static_cast<char*>(*memory)] = bytes;
  return succeed();
}

hipError_t hipFree(void* memory) {
  allocations().erase(static_cast<char*>(memory));
  std::free(memory);
  return succeed();
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  const bool isToDevice = kind == hipMemcpyHostToDevice;
  if ((!isToDevice && kind != hipMemcpyDeviceToHost) || !isAllocated(isToDevice ? to : from, bytes))
    return fail();
  std::memcpy(to, from, bytes);
  return succeed();
}

hipError_t hipMemset(void* memory, int value, size_t bytes) {
  if (!isAllocated(memory, bytes)) return fail();
  std::memset(memory, value, bytes);
  return succeed();
}

hipError_t hipStreamIsCapturing(hipStream_t, hipStreamCaptureStatus* status) {
  *status = hipStreamCaptureStatusNone;
  return succeed();
}

hipError_t hipDeviceSynchronize() {
  return succeed();
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t) {
  std::strncpy(name, "Stand-in", size);
  return succeed();
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                             hipMemcpyKind kind) {
  // The real runtime, too, aborts on a variable that the device code lacks.
  if (!onDevice()[symbol]) std::abort();
  if (kind != hipMemcpyHostToDevice) return fail();
  std::memcpy(static_cast<char*>(onDevice()[symbol]) + offset, from, bytes);
  return succeed();
}

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 group, void** arguments, size_t, hipStream_t) {
  if (!onDevice()[kernel] || grid.x * grid.y * grid.z * group.x * group.y * group.z != 1) return fail();
  Dl_info symbol;
  dladdr(onDevice()[kernel], &symbol);
  const auto argument = [&](int index) { return *static_cast<void**>(arguments[index]); };
  launches++;
  const bool takesTwo = std::strstr(symbol.dli_sname, "text_kernel");
  reinterpret_cast<void (*)(void*, void*)>(onDevice()[kernel])(argument(0), takesTwo ? argument(1) : nullptr);
  return succeed();
}
}
