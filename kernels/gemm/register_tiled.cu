// Adds a tile in registers: a thread keeps 8 x 8 sums, so 16 loads from shared memory feed 64 FMAs, and not 8.
#include "scale.cuh"

constexpr int Side = 128, Depth = 8, Each = 8, Across = Side / Each, Threads = Across * Across;

// A thread's rows and columns come in fours, half a tile apart: a warp then reads shared memory without conflicts.
__device__ inline int place(int thread, int i) { return i / 4 * (Side / 2) + thread * 4 + i % 4; }

extern "C" __global__ void __launch_bounds__(Threads, 2)
register_tiled(int m, int n, int k, float alpha, const float* __restrict__ a, const float* __restrict__ b, float beta,
               float* __restrict__ c) {
    // a is stored transposed, and padded so that storing it has no conflicts either.
    alignas(16) __shared__ float a_tile[Depth][Side + 4], b_tile[Depth][Side];
    int x = threadIdx.x % Across, y = threadIdx.x / Across;
    int top = blockIdx.y * Side, left = blockIdx.x * Side;

    float sums[Each][Each] = {};
    for (int start = 0; start < k; start += Depth) {
#pragma unroll
        for (int first = 0; first < Side * Depth; first += Threads) {
            int i = first + threadIdx.x;
            int row = top + i / Depth, along_a = start + i % Depth, along_b = start + i / Side, column = left + i % Side;
            a_tile[i % Depth][i / Depth] = row < m && along_a < k ? a[(size_t)row * k + along_a] : 0.0f;
            b_tile[i / Side][i % Side] = along_b < k && column < n ? b[(size_t)along_b * n + column] : 0.0f;
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < Depth; ++step)
#pragma unroll
            for (int i = 0; i < Each; ++i)
#pragma unroll
                for (int j = 0; j < Each; ++j) sums[i][j] += a_tile[step][place(y, i)] * b_tile[step][place(x, j)];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < Each; ++i)
#pragma unroll
        for (int j = 0; j < Each; ++j) {
            int row = top + place(y, i), column = left + place(x, j);
            if (row < m && column < n) scale_into(c + (size_t)row * n + column, alpha, sums[i][j], beta);
        }
}
