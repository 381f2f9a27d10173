// One block's tile of a product, by the method of pipelined.cu.
#include <cuda_pipeline_primitives.h>

#include "scale.cuh"

constexpr int Threads = 256, Stages = 3, Steps = 8;

// A block makes Rows x Columns of c. Vector is 4 if n is a multiple of 4, and otherwise 1.
template <int Rows, int Columns, int Vector> struct Tiling {
    static constexpr bool Largest = Rows * Columns > 64 * Threads;
    // A thread's sums. A warp's lanes are 4 down and 8 across.
    static constexpr int Down = Largest ? 16 : 8, Across = 8, WarpRows = 4 * Down, WarpColumns = 8 * Across;
    // A small tile has too few sums for all the threads, so they form slices that share out k.
    static constexpr int SliceThreads = Rows * Columns / (Down * Across), Slices = Threads / SliceThreads;
    static constexpr int Depth = Steps * Slices;

    // a is stored transposed, and padded so that storing it has no bank conflicts.
    struct alignas(16) Stage {
        float a[Depth][Rows + 4], b[Depth][Columns];
    };

    // One thread's share of filling stages. Rows and columns beyond the edge repeat the last one, and are never stored.
    struct Loader {
        static constexpr int ARows = Threads / 8, APasses = Rows / ARows;
        static constexpr int BAcross = Columns / Vector, BRows = Threads / BAcross;
        int a_row = threadIdx.x / 8, a_along = threadIdx.x % 8;
        int b_along = threadIdx.x / BAcross, b_column = threadIdx.x % BAcross * Vector;
        const float *a[APasses], *b;
        size_t n;

        __device__ Loader(int m, int n, int a_pitch, const float* a_matrix, const float* b_matrix, int top, int left) : n(n) {
#pragma unroll
            for (int pass = 0; pass < APasses; ++pass)
                a[pass] = a_matrix + (size_t)min(top + a_row + pass * ARows, m - 1) * a_pitch + a_along;
            b = b_matrix + (size_t)b_along * n + min(left + b_column, n - Vector);
        }

        template <int Count> __device__ static void copy(float* target, const float* source, int along, int depth) {
            if (depth == Depth || along < depth) __pipeline_memcpy_async(target, source, 4 * Count);
            else for (int i = 0; i < Count; ++i) target[i] = 0.0f;
        }

        // Each copies the next `depth` steps along k, and puts zeros after them.
        __device__ void fill_a(Stage& stage, int depth) {
#pragma unroll
            for (int pass = 0; pass < APasses; ++pass) {
#pragma unroll
                for (int i = 0; i < Depth; i += 8)
                    copy<1>(&stage.a[a_along + i][a_row + pass * ARows], a[pass] + i, a_along + i, depth);
                a[pass] += depth;
            }
        }
        __device__ void fill_b(Stage& stage, int depth) {
#pragma unroll
            for (int i = 0; i < Depth; i += BRows)
                copy<Vector>(&stage.b[b_along + i][b_column], b + i * n, b_along + i, depth);
            b += depth * n;
        }
    };
};

// Count floats, in fours that are Apart apart.
template <int Apart, int Count> __device__ void read_fours(float (&values)[Count], const float* first) {
#pragma unroll
    for (int i = 0; i < Count; i += 4) {
        float4 four = *reinterpret_cast<const float4*>(first + i / 4 * Apart);
        values[i] = four.x, values[i + 1] = four.y, values[i + 2] = four.z, values[i + 3] = four.w;
    }
}

// Rows run back and forth, so each FMA shares an operand with the one before and spares the register file a read.
template <int Down, int Across>
__device__ void add_products(float (&sums)[Down][Across], const float (&down)[Down], const float (&across)[Across]) {
#pragma unroll
    for (int e = 0; e < Down * Across; ++e) {
        int i = e / Across, j = i % 2 ? Across - 1 - e % Across : e % Across;
        sums[i][j] = fmaf(down[i], across[j], sums[i][j]);
    }
}

// Half of the slices hand their sums to the other half, until the first holds them all.
template <class T> __device__ void gather(float (&sums)[T::Down][T::Across], float* shared, int slice, int thread) {
    constexpr int Count = T::Down * T::Across;
#pragma unroll
    for (int half = T::Slices / 2; half; half /= 2) {
        float* mine = shared + slice % half * Count * T::SliceThreads + thread;
        __syncthreads();
        if (slice >= half && slice < 2 * half)
#pragma unroll
            for (int e = 0; e < Count; ++e) mine[e * T::SliceThreads] = sums[e / T::Across][e % T::Across];
        __syncthreads();
        if (slice < half)
#pragma unroll
            for (int e = 0; e < Count; ++e) sums[e / T::Across][e % T::Across] += mine[e * T::SliceThreads];
    }
}

// Where rows of c are ragged, a thread cannot store its four neighbours at once. Storing them one by one would write
// each sector in eight pieces, so a warp trades them through shared memory, and then stores whole runs of a row.
template <class T>
__device__ void store_ragged(float (&sums)[T::Down][T::Across], float (*traded)[T::WarpColumns], int row, int column, int m, int n,
                             float alpha, float beta, float* c) {
    int lane = threadIdx.x % 32, top = row - row % T::WarpRows, left = column - column % T::WarpColumns;
#pragma unroll
    for (int i = 0; i < T::Down; ++i) {
        __syncwarp();
        for (int j = 0; j < T::Across; j += 4)
            *reinterpret_cast<float4*>(&traded[(row - top) / 4][column - left + j / 4 * 32]) =
                make_float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
        __syncwarp();
#pragma unroll 2
        for (int e = 0; e < T::Across; ++e) {
            int y = top + i / 4 * 16 + e / 2 * 4 + i % 4, x = left + e % 2 * 32 + lane;
            if (y < m && x < n) scale_into(c + (size_t)y * n + x, alpha, traded[e / 2][x - left], beta);
        }
    }
}

// The rows of a are `a_pitch` apart, which is more than k where this is a part of a longer product.
template <int Rows, int Columns, int Vector>
__device__ void make_tile(int m, int n, int k, int a_pitch, float alpha, const float* a, const float* b, float beta, float* c) {
    using T = Tiling<Rows, Columns, Vector>;
    constexpr int WarpsAcross = Columns / T::WarpColumns;
    extern __shared__ float4 memory[];
    auto* stages = reinterpret_cast<typename T::Stage*>(memory);

    int top = blockIdx.y * Rows, left = blockIdx.x * Columns;
    int slice = T::Slices > 1 ? threadIdx.x / T::SliceThreads : 0, thread = threadIdx.x % T::SliceThreads;
    // Lanes that are one or two apart read the same address, which halves the cost of a 16-byte read.
    int warp = thread / 32, lane = thread % 32;
    int row = warp / WarpsAcross * T::WarpRows + (lane / 16 * 2 + lane % 2) * 4;
    int column = warp % WarpsAcross * T::WarpColumns + lane / 2 % 8 * 4;

    // The odd part of k goes first, so that the loop copies only whole stages.
    typename T::Loader loader(m, n, a_pitch, a, b, top, left);
    int tiles = (k + T::Depth - 1) / T::Depth;
#pragma unroll
    for (int tile = 0; tile < Stages - 1; ++tile) {
        int depth = tile ? T::Depth : k - (tiles - 1) * T::Depth;
        if (tile < tiles) loader.fill_a(stages[tile], depth), loader.fill_b(stages[tile], depth);
        __pipeline_commit();
    }
    __pipeline_wait_prior(Stages - 2);
    __syncthreads();

    float sums[T::Down][T::Across] = {}, down[2][T::Down], across[2][T::Across];
    int reading = 0, writing = Stages - 1;
    auto read = [&](int step) {
        read_fours<16>(down[step % 2], &stages[reading].a[slice * Steps + step][row]);
        read_fours<32>(across[step % 2], &stages[reading].b[slice * Steps + step][column]);
    };
    read(0);
#pragma unroll 1
    for (int to_go = tiles; to_go > 0; --to_go) {
#pragma unroll
        for (int step = 0; step < Steps; ++step) {
            if (step == Steps - 1) {
                __pipeline_commit();
                __pipeline_wait_prior(Stages - 2);
                __syncthreads();
                writing = reading;
                reading = reading == Stages - 1 ? 0 : reading + 1;
            }
            read((step + 1) % Steps);
            // A lone block on an SM gains from spacing out its copies. Two blocks cover for each other.
            if (step == 0 && to_go >= Stages) loader.fill_a(stages[writing], T::Depth);
            if (step == 3 * T::Largest && to_go >= Stages) loader.fill_b(stages[writing], T::Depth);
            add_products(sums, down[step % 2], across[step % 2]);
        }
    }
    gather<T>(sums, reinterpret_cast<float*>(memory), slice, thread);
    if constexpr (Vector == 1) {
        __syncthreads();
        auto* traded = reinterpret_cast<float (*)[T::WarpColumns]>(memory) + 4 * warp;
        if (!slice) store_ragged<T>(sums, traded, top + row, left + column, m, n, alpha, beta, c);
    } else if (!slice) {
#pragma unroll
        for (int i = 0; i < T::Down; ++i)
#pragma unroll
            for (int j = 0; j < T::Across; j += 4) {
                int y = top + row + i / 4 * 16 + i % 4, x = left + column + j / 4 * 32;
                if (y < m && x < n) scale_into(reinterpret_cast<float4*>(c + (size_t)y * n + x), alpha, &sums[i][j], beta);
            }
    }
}
