// A kernel whose result shows which of a fatbin's versions has run.

extern "C" __global__ void tally(unsigned* sum) {
#ifdef __CUDA_ARCH__
  *sum = __CUDA_ARCH__;
#endif
}
