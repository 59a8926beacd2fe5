// Reads lines of architecture, warps and KiB of shared memory of an SM, and registers, shared bytes and warps
// of a block. For each, prints how many blocks NVIDIA's calculator says that the SM holds.

#include <cuda_occupancy.h>

#include <cstdio>

int main() {
  int architecture, smWarps, smKiB, registers, sharedBytes, warps;
  while (std::scanf("%d %d %d %d %d %d", &architecture, &smWarps, &smKiB, &registers, &sharedBytes, &warps) >
         0) {
    cudaOccDeviceProp device;
    device.computeMajor = architecture / 10;
    device.computeMinor = architecture % 10;
    device.warpSize = 32;
    device.numSms = 1;
    device.maxThreadsPerBlock = 1024;
    device.maxThreadsPerMultiprocessor = 32 * smWarps;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.sharedMemPerBlock = device.sharedMemPerBlockOptin = 48 * 1024;
    device.sharedMemPerMultiprocessor = 1024 * smKiB;
    device.reservedSharedMemPerBlock = architecture >= 80 ? 1024 : 0;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.sharedSizeBytes = sharedBytes;
    const cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, 32 * warps, 0)) return 1;
    std::printf("%d\n", result.activeBlocksPerMultiprocessor);
  }
}
