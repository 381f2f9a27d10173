// A register-tiled product of square matrices, with five macros to tune. Kernel Tuner fixes the first two names.
constexpr int Rows = block_size_y * tile_y, Columns = block_size_x * tile_x, Threads = block_size_x * block_size_y;

extern "C" __global__ void __launch_bounds__(Threads)
tunable_gemm(int n, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
    __shared__ float a_tile[depth][Rows + 1], b_tile[depth][Columns];
    int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * Rows, left = blockIdx.x * Columns;
    float sums[tile_y][tile_x] = {};
    for (int start = 0; start < n; start += depth) {
        for (int i = y * block_size_x + x; i < Rows * depth; i += Threads)
            a_tile[i % depth][i / depth] = a[(top + i / depth) * n + start + i % depth];
        for (int i = y * block_size_x + x; i < Columns * depth; i += Threads)
            b_tile[i / Columns][i % Columns] = b[(start + i / Columns) * n + left + i % Columns];
        __syncthreads();
#pragma unroll
        for (int step = 0; step < depth; ++step)
#pragma unroll
            for (int i = 0; i < tile_y; ++i)
#pragma unroll
                for (int j = 0; j < tile_x; ++j)
                    sums[i][j] += a_tile[step][y + i * block_size_y] * b_tile[step][x + j * block_size_x];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < tile_y; ++i)
#pragma unroll
        for (int j = 0; j < tile_x; ++j) c[(top + y + i * block_size_y) * n + left + x + j * block_size_x] = sums[i][j];
}
