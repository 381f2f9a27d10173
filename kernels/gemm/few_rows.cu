// For 16 rows or fewer, as in decoding, where reading b is all that takes time. One thread alone needs each element of
// b, so it goes straight to registers. Warps share out k, and meet only at the end.
#include "../parts.cuh"

constexpr int Warps = 8, Columns = 128, Steps = 8;

// Rows is m, rounded up to a multiple of 4. A lane has four columns: neighbours if rows of b are Aligned, else 32 apart.
template <int Rows, bool Aligned>
__global__ void __launch_bounds__(32 * Warps, 2)
few_rows(int m, int n, int k, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ sums) {
    alignas(16) __shared__ float a_tiles[Warps][Steps][Rows + 4], of_warps[Warps][4][Columns];
    Part<Warps * Steps> part(k, blockIdx.z, gridDim.z);
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, left = blockIdx.x * Columns, end = part.first + part.length;
    auto column = [&](int j) { return Aligned ? 4 * lane + j : lane + 32 * j; };
    auto& a_tile = a_tiles[warp];

    float mine[Rows][4] = {};
    for (int start = part.first + warp * Steps; start < end; start += Warps * Steps) {
        // Beyond the edges, b repeats its last row or column, and a is zero.
        alignas(16) float across[Steps][4];
#pragma unroll
        for (int step = 0; step < Steps; ++step) {
            const float* row = b + (size_t)min(start + step, end - 1) * n;
            if constexpr (Aligned) *reinterpret_cast<float4*>(across[step]) = *reinterpret_cast<const float4*>(row + min(left + column(0), n - 4));
            else for (int j = 0; j < 4; ++j) across[step][j] = row[min(left + column(j), n - 1)];
        }
        __syncwarp();
        for (int first = 0; first < Rows; first += 32 / Steps) {
            int i = first + lane / Steps, step = lane % Steps;
            a_tile[step][i] = i < m && start + step < end ? a[(size_t)i * k + start + step] : 0.0f;
        }
        __syncwarp();
#pragma unroll
        for (int step = 0; step < Steps; ++step)
#pragma unroll
            for (int i = 0; i < Rows; ++i)
                for (int j = 0; j < 4; ++j) mine[i][j] = fmaf(a_tile[step][i], across[step][j], mine[i][j]);
    }

#pragma unroll
    for (int first = 0; first < Rows; first += 4) {
        __syncthreads();
        for (int i = 0; i < 4; ++i)
            for (int j = 0; j < 4; ++j) of_warps[warp][i][column(j)] = mine[first + i][j];
        __syncthreads();
        for (int e = threadIdx.x; e < 4 * Columns; e += blockDim.x) {
            int i = e / Columns, x = e % Columns;
            float total = 0;
            for (int other = 0; other < Warps; ++other) total += of_warps[other][i][x];
            if (first + i < m && left + x < n) sums[((size_t)blockIdx.z * m + first + i) * n + left + x] = total;
        }
    }
}
