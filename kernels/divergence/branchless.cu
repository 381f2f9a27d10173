// Selects the data, and not the code: every lane runs the same instructions.
#include "walk.cuh"

extern "C" __global__ void branchless(int n, int run, int steps, float factor, const int* __restrict__ start, float* end) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) end[i] = walk(start[i], steps, factor, start[i] / run % 2 ? 1.0f : -1.0f);
}
