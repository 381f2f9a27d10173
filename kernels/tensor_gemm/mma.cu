// Tensor cores through mma.sync: each warp multiplies 16 x 8 x 16 pieces from registers, which ldmatrix fills from a
// pipeline of asynchronous copies.
#include <cuda_pipeline_primitives.h>

#include "ampere.cuh"

// Here k counts 16-bit words, so in fp8 it is half the suite's.
constexpr int Stages = 3, Depth = RowBytes / 2;
// Four warps do best with whole 16-byte copies. Narrower ones are more work, which takes eight.
template <int Vector> constexpr int Threads = Vector == 8 ? 128 : 256;

// Fills one operand's part of a stage, Vector elements at a time. Rows beyond the edge repeat the last one.
template <int Rows, int Vector>
__device__ void fill(char* tile, const Factor* matrix, int first_row, int rows, int k, int start) {
    constexpr int Across = Depth / Vector, Down = Threads<Vector> / Across, Passes = Rows / Down;
    int row = threadIdx.x / Across, along = threadIdx.x % Across * Vector;
    bool inside = start + along < k;
    auto source = [&](int pass) {
        return reinterpret_cast<const short*>(matrix) + (size_t)min(first_row + row + pass * Down, rows - 1) * k + start + along;
    };
    auto target = [&](int pass) { return reinterpret_cast<short*>(tile + swizzled(row + pass * Down, along / 8)) + along % 8; };
    if constexpr (Vector == 1) {
        // No asynchronous copy is as narrow as one element. Two passes are eight rows, after which the swizzle repeats.
        static_assert(2 * Down == 8);
        const short* next = source(0);
        int wanted = inside ? rows - first_row - row : 0;
        short held[Passes];
#pragma unroll
        for (int pass = 0; pass < Passes; ++pass, next += Down * (size_t)k) held[pass] = pass * Down < wanted ? __ldg(next) : 0;
#pragma unroll
        for (int pass = 0; pass < Passes; ++pass) target(pass % 2)[pass / 2 * Down * RowBytes] = held[pass];
    } else if (inside) {
#pragma unroll
        for (int pass = 0; pass < Passes; ++pass) __pipeline_memcpy_async(target(pass), source(pass), 2 * Vector);
    } else {
        for (int pass = 0; pass < Passes; ++pass)
            for (int i = 0; i < Vector; ++i) target(pass)[i] = 0;
    }
}

// A block makes Rows x Columns of c. Vector is the largest of 8, 4, 2 and 1 that divides k.
template <int Rows, int Columns, int Vector>
__global__ void __launch_bounds__(Threads<Vector>, 2) mma(int m, int n, int k, const Factor* a, const Factor* b, Narrow* c) {
    constexpr int WarpsAcross = Threads<Vector> / 64, Down = Rows / 2 / 16, Across = Columns / WarpsAcross / 8;
    constexpr int StageBytes = (Rows + Columns) * RowBytes;
    extern __shared__ __align__(128) char stages[];
    int top = blockIdx.y * Rows, left = blockIdx.x * Columns, tiles = (k + Depth - 1) / Depth;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int warp_row = warp / WarpsAcross * Down * 16, warp_column = warp % WarpsAcross * Across * 8;

    auto request = [&](int tile) {
        char* stage = stages + tile % Stages * StageBytes;
        if (tile < tiles) {
            fill<Rows, Vector>(stage, a, top, m, k, tile * Depth);
            fill<Columns, Vector>(stage + Rows * RowBytes, b, left, n, k, tile * Depth);
        }
        __pipeline_commit();
    };
    for (int tile = 0; tile < Stages - 1; ++tile) request(tile);

    float sums[Down][Across][4] = {};
    for (int tile = 0; tile < tiles; ++tile) {
        __pipeline_wait_prior(Stages - 2);
        __syncthreads();
        unsigned a_tile = shared_address(stages) + tile % Stages * StageBytes, b_tile = a_tile + Rows * RowBytes;
#pragma unroll
        for (int chunk = 0; chunk < Depth / 8; chunk += 2) {
            unsigned down[Down][4], across[Across / 2][4];
#pragma unroll
            for (int i = 0; i < Down; ++i)
                load_matrices(down[i], a_tile + (warp_row + 16 * i) * RowBytes + swizzled(lane % 16, chunk + lane / 16));
#pragma unroll
            for (int j = 0; j < Across / 2; ++j)
                load_matrices(across[j], b_tile + (warp_column + 16 * j) * RowBytes + swizzled(lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2));
#pragma unroll
            for (int i = 0; i < Down; ++i)
#pragma unroll
                for (int j = 0; j < Across; ++j) multiply(sums[i][j], down[i], across[j / 2] + j % 2 * 2);
            // After the first products, so that the tensor cores have work while the addresses are worked out.
            if (chunk == 0) request(tile + Stages - 1);
        }
    }

#pragma unroll
    for (int i = 0; i < 2 * Down; ++i)
#pragma unroll
        for (int j = 0; j < Across; ++j) {
            int y = top + warp_row + 8 * i + lane / 4, x = left + warp_column + 8 * j + lane % 4 * 2;
            if (y >= m || x >= n) continue;
            unsigned pair = narrow_pair(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
            unsigned short* out = reinterpret_cast<unsigned short*>(c) + (size_t)y * n + x;
            if (n % 2 == 0) {
                *reinterpret_cast<unsigned*>(out) = pair;
            } else {
                out[0] = pair;
                if (x + 1 < n) out[1] = pair >> 16;
            }
        }
}
