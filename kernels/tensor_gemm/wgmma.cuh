// A block's tiles of a product, by the method of wgmma.cu.
#include "../parts.cuh"
#include "hopper.cuh"

constexpr int Group = 128, Depth = RowBytes / FactorBytes;

// A group of warps for each 64 rows, and one more warp that does the loading.
template <int Rows> constexpr int Threads = Rows / 64 * Group + 32;

// Tiles are taken in bands of this many rows, column by column, so that those in flight share their operands in L2.
constexpr int BandRows = 2048;

template <int Stages> struct Ring {
    int stage = 0, parity = 0;
    __device__ void advance() {
        if (++stage == Stages) stage = 0, parity ^= 1;
    }
};

// A block makes Rows x Columns at a time, over the part of k that blockIdx.y names, which must not be empty. Each group
// hands its sums to `output`, with the RoomBytes of shared memory that this asks for.
template <int Rows, int Columns, int Stages, int Cluster, class Output>
__device__ void make_tiles(int m, int n, int k, int parts, const TensorMap& a, const TensorMap& b, Output output) {
    constexpr int Groups = Rows / 64, StageBytes = (Rows + Columns) * RowBytes, Band = BandRows / (Rows * Cluster);
    extern __shared__ __align__(1024) char memory[];
    unsigned stages = shared_address(memory), rooms = stages + Stages * StageBytes, barriers = rooms + Groups * Output::RoomBytes;
    auto full = [&](int stage) { return barriers + 16 * stage; };
    auto empty = [&](int stage) { return barriers + 16 * stage + 8; };

    int group = __shfl_sync(~0u, threadIdx.x / Group, 0), thread = threadIdx.x % Group, rank = blockIdx.x % Cluster;
    if (group == Groups && thread == 0) {
        prefetch(a), prefetch(b), output.begin();
        for (int stage = 0; stage < Stages; ++stage) init_barrier(full(stage), 1), init_barrier(empty(stage), Groups * Cluster);
        publish_barriers();
    }
    if (Cluster > 1) sync_cluster();
    else __syncthreads();

    int down = (m + Rows * Cluster - 1) / (Rows * Cluster), across = (n + Columns - 1) / Columns;
    int first_tile = blockIdx.x / Cluster, tiles = down * across, clusters = gridDim.x / Cluster;
    auto corner = [&](int tile) {
        int first = tile / (Band * across) * Band, height = min(Band, down - first), within = tile - first * across;
        return make_int2(((first + within % height) * Cluster + rank) * Rows, within / height * Columns);
    };
    Part<Depth> part(k, parts > 1 ? blockIdx.y : 0, parts);
    int steps = (part.length + Depth - 1) / Depth;
    Ring<Stages> ring;

    if (group == Groups) {
        if (thread == 0)
            for (int tile = first_tile; tile < tiles; tile += clusters) {
                auto [top, left] = corner(tile);
                for (int step = 0; step < steps; ++step, ring.advance()) {
                    unsigned stage = stages + ring.stage * StageBytes;
                    int share = rank * Columns / Cluster, along = part.first + step * Depth;
                    await_phase(empty(ring.stage), ring.parity ^ 1);
                    expect_bytes(full(ring.stage), StageBytes);
                    load_box<1>(stage, a, top, along, full(ring.stage));
                    load_box<Cluster>(stage + (Rows + share) * RowBytes, b, left + share, along, full(ring.stage));
                }
            }
    } else {
        float sums[Columns / 2];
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
                for (int chunk = 0; chunk < RowChunks; chunk += 2) multiply(sums, a_rows + chunk, b_rows + chunk, step | chunk);
                commit_products();
                await_products<1>();
                if (step) release(last);
                last = ring.stage;
            }
            await_products<0>();
            release(last);
#pragma unroll
            for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
            output.store(sums, top + group * 64, left, group, rooms + group * Output::RoomBytes);
        }
        output.end();
    }
    // A block's barriers must outlive the arrivals from its neighbour.
    if (Cluster > 1) sync_cluster();
}
