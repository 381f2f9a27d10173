#include "../queue/queue.cu"
__global__ void reset() { next_tile = 0; }
void both(int n, const float* x, float* y, int blocks, cudaStream_t s) { reset<<<1, 1, 0, s>>>(); queued<<<blocks, 256, 0, s>>>(n, x, y); }
