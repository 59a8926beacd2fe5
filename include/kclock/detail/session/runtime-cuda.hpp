// CUDA's runtime. It is usually linked statically, so each shared library must call its own copy.

#ifndef KCLOCK_DETAIL_SESSION_RUNTIME_CUDA_HPP
#define KCLOCK_DETAIL_SESSION_RUNTIME_CUDA_HPP

#include "../system.h"

namespace kc_detail {
namespace {

// While it lives, failures are ours, and do not reach the program's `cudaGetLastError`; and our calls do not
// spoil a capture on another device.
class __attribute__((__unused__)) Runtime {
 public:
  Runtime() : was_clean_(cudaPeekAtLastError() == cudaSuccess) {
    cudaThreadExchangeStreamCaptureMode(&mode_);
  }
  ~Runtime() {
    cudaThreadExchangeStreamCaptureMode(&mode_);
    if (was_clean_) cudaGetLastError();
  }

  bool would_lose_error() const { return false; }

  static const char* api() { return "cuda"; }

  // 0 if it has to be measured.
  static kc_u64 hertz(int device) {
    int major = 0, minor = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
    return KC_DETAIL_IS_SLOW_TEGRA(10 * major + minor) ? 0 : KC_DETAIL_GLOBALTIMER_HERTZ;
  }

  // Whether the device's code may lack that rate.
  static bool needs_telling(kc_u64 hertz) {
    return KC_DETAIL_MAY_MEET_SLOW_TEGRA || hertz != KC_DETAIL_GLOBALTIMER_HERTZ;
  }

  static bool get_device(int* device) { return cudaGetDevice(device) == cudaSuccess; }
  static bool set_device(int device) { return cudaSetDevice(device) == cudaSuccess; }
  static bool allocate(void** memory, size_t bytes) { return cudaMalloc(memory, bytes) == cudaSuccess; }
  static bool release(void* memory) { return cudaFree(memory) == cudaSuccess; }
  static bool clear(void* memory, size_t bytes) { return cudaMemset(memory, 0, bytes) == cudaSuccess; }

  static bool get_name(char* name, int size, int device) {
    cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, device) != cudaSuccess) return false;
    for (int at = 0; at + 1 < size && properties.name[at]; at++) name[at] = properties.name[at];
    return true;
  }

  // Waiting would spoil a capture. Asking about the legacy stream fails during one, and leaves it whole.
  static bool may_wait() {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    return cudaStreamIsCapturing(cudaStreamLegacy, &status) == cudaSuccess;
  }

  // Also a non-blocking stream, which `may_wait` cannot see. Only kclock's shim knows of those.
  static bool is_capturing(int device) {
    using Question = bool (*)(int device);
    // Found once, by `KC_SESSION`, since a drain must not need the loader's lock.
    static const Question ask = [] {
      const char* const driver[] = {"libcuda.so.1", nullptr};
      int (*find)(const char* name, Question* function, int version, kc_u64 flags) = nullptr;
      Question found = nullptr;
      if (kc_detail_bind(&find, "cuGetProcAddress", driver))
        find("kclockIsCapturingOn", &found, CUDART_VERSION, 0);
      return found;
    }();
    return ask && ask(device);
  }

  static bool wait() { return cudaDeviceSynchronize() == cudaSuccess; }

  static bool read(void* to, const void* from, size_t bytes) {
    return cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
  }

  static bool write(void* to, const void* from, size_t bytes) {
    return cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice) == cudaSuccess;
  }

  static bool set_symbol(const void* symbol, kc_u64 value) {
    return cudaMemcpyToSymbol(symbol, &value, sizeof value) == cudaSuccess;
  }

  static bool launch(const void* kernel, void** arguments) {
    return cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, nullptr) == cudaSuccess;
  }

 private:
  bool was_clean_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace
}  // namespace kc_detail

#endif
