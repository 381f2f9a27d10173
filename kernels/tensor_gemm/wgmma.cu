// Hopper's way. One thread has the tensor memory accelerator fill a ring of stages, and groups of four warps multiply
// straight from them. Blocks stay for tile after tile, so one tile's loads overlap the last one's stores. The blocks of
// a cluster work one above the other, and each fetches only its share of the b that they have in common.
#include "hopper.cuh"

// c leaves through two buffers for each group, each of 64 x 64.
constexpr int Group = 128, Piece = 64, PieceBytes = Piece * RowBytes;

// Tiles are taken in bands of this many rows, column by column, so that those in flight share their operands in L2.
constexpr int BandRows = 2048;

template <int Stages> struct Ring {
    int stage = 0, parity = 0;
    __device__ void advance() {
        if (++stage == Stages) stage = 0, parity ^= 1;
    }
};

// A block makes Rows x Columns of c at a time: 64 rows for each group of warps. One more warp does the loading.
template <int Rows, int Columns, int Stages, int Cluster>
__global__ void __launch_bounds__(Rows / 64 * Group + 32, 1)
wgmma(int m, int n, int k, const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
      const __grid_constant__ TensorMap c) {
    constexpr int Groups = Rows / 64, StageBytes = (Rows + Columns) * RowBytes, Band = BandRows / (Rows * Cluster);
    extern __shared__ __align__(1024) char memory[];
    unsigned stages = shared_address(memory), pieces = stages + Stages * StageBytes, barriers = pieces + 2 * Groups * PieceBytes;
    auto full = [&](int stage) { return barriers + 16 * stage; };
    auto empty = [&](int stage) { return barriers + 16 * stage + 8; };

    int group = __shfl_sync(~0u, threadIdx.x / Group, 0), thread = threadIdx.x % Group, rank = blockIdx.x % Cluster;
    if (group == Groups && thread == 0) {
        prefetch(a), prefetch(b), prefetch(c);
        for (int stage = 0; stage < Stages; ++stage) init_barrier(full(stage), 1), init_barrier(empty(stage), Groups * Cluster);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    if (Cluster > 1) sync_cluster();
    else __syncthreads();

    int down = (m + Rows * Cluster - 1) / (Rows * Cluster), across = (n + Columns - 1) / Columns, steps = (k + Depth - 1) / Depth;
    int first_tile = blockIdx.x / Cluster, tiles = down * across, clusters = gridDim.x / Cluster;
    auto corner = [&](int tile) {
        int first = tile / (Band * across) * Band, height = min(Band, down - first), within = tile - first * across;
        return make_int2(((first + within % height) * Cluster + rank) * Rows, within / height * Columns);
    };
    Ring<Stages> ring;

    if (group == Groups) {
        if (thread == 0)
            for (int tile = first_tile; tile < tiles; tile += clusters) {
                auto [top, left] = corner(tile);
                for (int step = 0; step < steps; ++step, ring.advance()) {
                    unsigned stage = stages + ring.stage * StageBytes;
                    int share = rank * Columns / Cluster;
                    await_phase(empty(ring.stage), ring.parity ^ 1);
                    expect_bytes(full(ring.stage), StageBytes);
                    load_box<1>(stage, a, top, step * Depth, full(ring.stage));
                    load_box<Cluster>(stage + (Rows + share) * RowBytes, b, left + share, step * Depth, full(ring.stage));
                }
            }
    } else {
        float sums[Columns / 2];
        int turn = 0;
        auto release = [&](int stage) {
            if (thread % 32 == 0 && thread / 32 < Cluster) arrive_at(empty(stage), thread / 32);
        };
        for (int tile = first_tile; tile < tiles; tile += clusters) {
            auto [top, left] = corner(tile);
            int last = 0;
            for (int step = 0; step < steps; ++step, ring.advance()) {
                unsigned stage = stages + ring.stage * StageBytes;
                auto a_rows = descriptor(stage + group * 64 * RowBytes), b_rows = descriptor(stage + Rows * RowBytes);
                await_phase(full(ring.stage), ring.parity);
                begin_products();
#pragma unroll
                for (int chunk = 0; chunk < Depth / 8; chunk += 2) multiply(sums, a_rows + chunk, b_rows + chunk, step | chunk);
                commit_products();
                await_products<1>();
                if (step) release(last);
                last = ring.stage;
            }
            await_products<0>();
            release(last);
#pragma unroll
            for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");

#pragma unroll
            for (int column = 0; column < Columns; column += Piece, turn ^= 1) {
                unsigned piece = pieces + (2 * group + turn) * PieceBytes;
                int row = thread / 32 * 16 + thread % 16, half = thread % 32 / 16;
                if (thread == 0) await_stores<1>();
                sync_warpgroup(group);
#pragma unroll
                for (int chunk = 0; chunk < Piece / 8; chunk += 2)
                    store_matrices(piece + swizzled(row, chunk + half), sums + column / 2 + 4 * chunk);
                asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
                sync_warpgroup(group);
                if (thread == 0) store_box(c, top + group * 64, left + column, piece);
            }
        }
        if (thread == 0) await_stores<0>();
    }
    // A block's barriers must outlive the arrivals from its neighbour.
    if (Cluster > 1) sync_cluster();
}
