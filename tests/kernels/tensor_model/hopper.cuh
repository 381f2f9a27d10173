// Stands in for the family's header of this name on the emulator. All that is asynchronous happens at once, and there
// are no clusters. So it finds wrong indices, layouts and counts, but not a missing wait or fence.
#include "ampere.cuh"

struct TensorMap {
    void* data;
    int rows, columns, element_bytes, box_rows, box_columns;
};

struct Barrier {
    short arrivals, awaited;
    int bytes : 31;
    unsigned parity : 1;
};

// A tile of one thread is released at once, but only after every other thread has had a turn.
__device__ inline void await_tile(int threads) {
#ifdef BENCH_ARCH
    bench_emulator::tile_barrier(threads, {});
#endif
}

__device__ inline void update(unsigned address, int arrivals, int bytes) {
    auto& barrier = *reinterpret_cast<Barrier*>(at(address));
    barrier.awaited -= arrivals, barrier.bytes += bytes;
    if (!barrier.awaited && !barrier.bytes) barrier.awaited = barrier.arrivals, barrier.parity ^= 1;
}
__device__ inline void init_barrier(unsigned address, int arrivals) {
    *reinterpret_cast<Barrier*>(at(address)) = {short(arrivals), short(arrivals), 0, 0};
}
__device__ inline void expect_bytes(unsigned barrier, int bytes) { update(barrier, 1, bytes); }
__device__ inline void arrive_at(unsigned barrier, int) { update(barrier, 1, 0); }
__device__ inline void await_phase(unsigned address, int parity) {
    for (int turns = 0; reinterpret_cast<volatile Barrier*>(at(address))->parity == parity; await_tile(1))
        if (++turns > 10000) __trap();
}

// The 128-byte swizzle exchanges bits 4 to 6 of an address with bits 7 to 9.
__device__ inline char* swizzled_at(unsigned address) { return at(address ^ (address >> 3 & 0x70)); }

// Gives `copy` each chunk of 16 bytes in shared memory, and the same in the array or null.
template <class Copy> __device__ void for_each_chunk(const TensorMap& map, int row, int column, unsigned box, Copy copy) {
    if (box % 1024 || map.box_columns * map.element_bytes != 128 || (column | map.columns) * map.element_bytes % 16) __trap();
    for (int y = 0; y < map.box_rows; ++y)
        for (int x = 0; x < map.box_columns; x += 16 / map.element_bytes) {
            char* there = static_cast<char*>(map.data) + ((size_t)(row + y) * map.columns + column + x) * map.element_bytes;
            copy(swizzled_at(box + 128 * y + x * map.element_bytes), row + y < map.rows && column + x < map.columns ? there : nullptr);
        }
}
template <int Blocks> __device__ void load_box(unsigned target, const TensorMap& map, int row, int column, unsigned barrier) {
    for_each_chunk(map, row, column, target, [](char* here, char* there) { there ? memcpy(here, there, 16) : memset(here, 0, 16); });
    update(barrier, 0, -128 * map.box_rows);
}
__device__ inline void store_box(const TensorMap& map, int row, int column, unsigned source) {
    for_each_chunk(map, row, column, source, [](char* here, char* there) { there && memcpy(there, here, 16); });
}

__device__ inline void store_matrices(unsigned address, const float* eight) {
    for (int i = 0; i < 4; ++i) word_of_matrix(i, address) = narrow_pair(eight[2 * i], eight[2 * i + 1]);
}

__device__ inline unsigned long long descriptor(unsigned address) { return address >> 4; }

template <int Count> __device__ void multiply(float (&d)[Count], unsigned long long a, unsigned long long b, int accumulate) {
    int thread = threadIdx.x % 128;
#pragma unroll 1
    for (int i = 0; i < Count; ++i) {
        int row = thread / 32 * 16 + thread % 32 / 4 + i % 4 / 2 * 8, column = i / 4 * 8 + thread % 4 * 2 + i % 2;
        if (!accumulate) d[i] = 0;
        for (int half = 0; half < 2; ++half)
            d[i] += dot(swizzled_at(16 * (a + half) + 128 * row), swizzled_at(16 * (b + half) + 128 * column), 16);
    }
}

__device__ inline void sync_warpgroup(int) { await_tile(128); }
// Products are a group's joint work, so none of its threads is past this while another still reads.
template <int Pending> __device__ void await_products() { await_tile(128); }
template <int Pending> __device__ void await_stores() {}
__device__ inline void sync_cluster() { __trap(); }
__device__ inline void prefetch(const TensorMap&) {}
__device__ inline void publish_barriers() {}
__device__ inline void publish_stores() {}
__device__ inline void begin_products() {}
__device__ inline void commit_products() {}
