// An ordinary program of the runtime API: constant data, two streams, and a graph replayed.

#include <cstdio>

__constant__ unsigned weights[4];

template <unsigned index>
__global__ void weigh(unsigned* sum) {
  if (threadIdx.x == 0) atomicAdd(sum, weights[index]);
}

int main() {
  const unsigned values[] = {1, 100, 10000, 0};
  unsigned *sum, result = 0;
  cudaMemcpyToSymbol(weights, values, sizeof values);
  cudaMalloc(&sum, sizeof *sum);
  cudaMemcpy(sum, &result, sizeof result, cudaMemcpyHostToDevice);
  weigh<0><<<7, 96>>>(sum);
  cudaDeviceSynchronize();

  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  for (int launch = 0; launch < 6; launch++) weigh<1><<<5, 96, 0, streams[launch % 2]>>>(sum);

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  for (int node = 0; node < 2; node++) weigh<2><<<3, 96, 0, streams[0]>>>(sum);
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  for (int replay = 0; replay < 4; replay++) cudaGraphLaunch(executable, streams[0]);

  cudaDeviceSynchronize();
  cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("%u, error %d\n", result, cudaGetLastError());
}
