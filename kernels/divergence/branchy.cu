// Each direction has its own branch. A warp whose threads disagree runs both, with some lanes idle in each.
#include "walk.cuh"

extern "C" __global__ void branchy(int n, int run, int steps, float factor, const int* __restrict__ start, float* end) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (start[i] / run % 2) end[i] = walk(start[i], steps, factor, 1.0f);
    else end[i] = walk(start[i], steps, factor, -1.0f);
}
