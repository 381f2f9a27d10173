#include <cooperative_groups.h>

constexpr int Block = 256;

// Scans first..last from `carry` on, a block's width at a time, and returns the total.
__device__ int scan_span(const int* x, int* y, int first, int last, int carry) {
    __shared__ int sums[Block];
    for (int start = first; start < last; start += Block) {
        int i = start + threadIdx.x;
        sums[threadIdx.x] = i < last ? x[i] : 0;
        for (int distance = 1; distance < Block; distance *= 2) {
            __syncthreads();
            int before = threadIdx.x >= distance ? sums[threadIdx.x - distance] : 0;
            __syncthreads();
            sums[threadIdx.x] += before;
        }
        __syncthreads();
        if (i < last) y[i] = carry + sums[threadIdx.x];
        carry += sums[Block - 1];
        __syncthreads();
    }
    return carry;
}

__global__ void one_block(const int* x, int* y, int n) { scan_span(x, y, 0, n, 0); }

// Each block scans a span of its own, and after a barrier across the grid adds the totals of those before it.
__global__ void whole_grid(const int* x, int* y, int* totals, int n) {
    int span = (n + gridDim.x - 1) / gridDim.x, first = blockIdx.x * span, last = min(first + span, n);
    totals[blockIdx.x] = scan_span(x, y, first, last, 0);
    cooperative_groups::this_grid().sync();
    int before = 0;
    for (int block = 0; block < blockIdx.x; ++block) before += totals[block];
    for (int i = first + threadIdx.x; i < last; i += Block) y[i] += before;
}
