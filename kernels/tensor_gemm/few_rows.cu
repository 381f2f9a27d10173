// For 16 rows or fewer, as in decoding, where reading b is all that takes time. Operands go from memory straight to
// registers, 16 bytes a lane. That shuffles k, but in the same way for a and b, so the sums are the same.
#include "ampere.cuh"

// A block makes 16 columns of c, and its warps share out k.
constexpr int Warps = 8, Loads = 4;

// Rows of a and b are `chunks` of 16 bytes.
extern "C" __global__ void __launch_bounds__(32 * Warps, 2)
few_rows(int m, int n, int chunks, const Factor* a, const Factor* b, Narrow* c) {
    __shared__ float of_warps[Warps][16][16];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, row = lane / 4, left = blockIdx.x * 16;
    auto place = [&](const Factor* matrix, size_t row, int chunk) { return reinterpret_cast<const uint4*>(matrix) + row * chunks + chunk; };

    float sums[2][4] = {};
    for (int start = 4 * Loads * warp; start < chunks; start += 4 * Loads * Warps) {
        uint4 down[Loads][2] = {}, across[Loads][2] = {};
#pragma unroll
        for (int load = 0; load < Loads; ++load)
            for (int half = 0; half < 2; ++half) {
                int chunk = start + 4 * load + lane % 4, own = row + 8 * half;
                // b is read once, and is not to push a out of L1.
                if (chunk < chunks && left + own < n) across[load][half] = __ldcs(place(b, left + own, chunk));
                if (chunk < chunks && own < m) down[load][half] = __ldg(place(a, own, chunk));
            }
#pragma unroll
        for (int load = 0; load < Loads; ++load)
            for (int half = 0; half < 2; ++half) {
                uint4 upper = down[load][0], lower = down[load][1], column = across[load][half];
                unsigned words[] = {column.x, column.y, column.z, column.w};
                multiply(sums[half], {upper.x, lower.x, upper.y, lower.y}, words);
                multiply(sums[half], {upper.z, lower.z, upper.w, lower.w}, words + 2);
            }
    }

    for (int half = 0; half < 2; ++half)
        for (int i = 0; i < 4; ++i) of_warps[warp][row + i / 2 * 8][8 * half + lane % 4 * 2 + i % 2] = sums[half][i];
    __syncthreads();
    int y = threadIdx.x / 16, x = threadIdx.x % 16;
    float total = 0;
    for (int other = 0; other < Warps; ++other) total += of_warps[other][y][x];
    if (y < m && left + x < n) reinterpret_cast<unsigned short*>(c)[(size_t)y * n + left + x] = narrow_pair(total, 0);
}
