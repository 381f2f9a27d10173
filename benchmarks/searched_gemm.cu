// A product of square matrices with twelve macros to tune. Kernel Tuner fixes the first two names.
constexpr int Rows = block_size_y * tile_y, Columns = block_size_x * tile_x, Threads = block_size_x * block_size_y;
// A thread's outputs come in runs of neighbours, which it reads from shared memory at once.
constexpr int RunY = tile_y < run ? tile_y : run, RunX = tile_x < run ? tile_x : run;
constexpr int LoadsA = Rows * depth / width, LoadsB = Columns * depth / width, Unrolled = unrolled;

template <int Count>
struct alignas(4 * Count) Floats {
    float at[Count];
};
using Load = Floats<width>;

extern "C" __global__ void __launch_bounds__(Threads, min_blocks)
searched_gemm(int n, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
    __shared__ __align__(16) float a_tile[buffers][depth][Rows + pad];
    __shared__ __align__(16) float b_tile[buffers][depth][Columns];
    // Blocks go down a band of rows before they go across.
    int id = blockIdx.y * gridDim.x + blockIdx.x, in_band = band * gridDim.x;
    int top = (id / in_band * band + id % band) * Rows, left = id % in_band / band * Columns;
    int x = threadIdx.x, y = threadIdx.y, thread = y * block_size_x + x;
    Load next_a[(LoadsA + Threads - 1) / Threads], next_b[(LoadsB + Threads - 1) / Threads];
    auto each_load = [&](int loads, auto action) {
#pragma unroll
        for (int turn = 0; turn * Threads < loads; ++turn)
            if (loads % Threads == 0 || turn * Threads + thread < loads) action(turn, (turn * Threads + thread) * width);
    };
    auto fetch = [&](int start) {
        each_load(LoadsA, [&](int turn, int i) { next_a[turn] = *(const Load*)&a[(top + i / depth) * n + start + i % depth]; });
        each_load(LoadsB, [&](int turn, int i) { next_b[turn] = *(const Load*)&b[(start + i / Columns) * n + left + i % Columns]; });
    };
    float sums[tile_y][tile_x] = {};
    if (buffers == 2) fetch(0);
    for (int start = 0, side = 0; start < n; start += depth, side = (side + 1) % buffers) {
        if (buffers == 1) fetch(start);
        each_load(LoadsA, [&](int turn, int i) {
#pragma unroll
            for (int j = 0; j < width; ++j) a_tile[side][i % depth + j][i / depth] = next_a[turn].at[j];
        });
        each_load(LoadsB, [&](int turn, int i) { *(Load*)&b_tile[side][i / Columns][i % Columns] = next_b[turn]; });
        __syncthreads();
        if (buffers == 2 && start + depth < n) fetch(start + depth);
#pragma unroll Unrolled
        for (int step = 0; step < depth; ++step) {
            Floats<RunY> down[tile_y / RunY];
            Floats<RunX> across[tile_x / RunX];
#pragma unroll
            for (int i = 0; i < tile_y / RunY; ++i) down[i] = ((Floats<RunY>*)a_tile[side][step])[i * block_size_y + y];
#pragma unroll
            for (int j = 0; j < tile_x / RunX; ++j) across[j] = ((Floats<RunX>*)b_tile[side][step])[j * block_size_x + x];
#pragma unroll
            for (int i = 0; i < tile_y; ++i)
#pragma unroll
                for (int j = 0; j < tile_x; ++j) sums[i][j] += down[i / RunY].at[i % RunY] * across[j / RunX].at[j % RunX];
        }
        if (buffers == 1) __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < tile_y; ++i)
#pragma unroll
        for (int j = 0; j < tile_x; ++j) {
            int row = top + (i / RunY * block_size_y + y) * RunY + i % RunY;
            c[row * n + left + (j / RunX * block_size_x + x) * RunX + j % RunX] = sums[i][j];
        }
}
