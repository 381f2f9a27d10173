// Hopper's asynchronous instructions, each as a function. Addresses are in shared memory.
#include "ampere.cuh"

// The driver's CUtensorMap, whose header NVRTC cannot read.
struct alignas(64) TensorMap {
    unsigned long long opaque[16];
};

__device__ inline void init_barrier(unsigned barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

__device__ inline void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

__device__ inline void expect_bytes(unsigned barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

// At the same barrier in the cluster's block of this rank.
__device__ inline void arrive_at(unsigned barrier, int rank) {
    asm volatile("{ .reg .b32 theirs; mapa.shared::cluster.u32 theirs, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [theirs]; }"
                 ::"r"(barrier), "r"(rank) : "memory");
}

// A phase that has not ended after seconds never will: the kernel traps, and does not hang the card.
__device__ inline void await_phase(unsigned barrier, int parity) {
    asm volatile(R"({
        .reg .pred p; .reg .b64 limit, now;
        mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;
        @p bra.uni done;
        mov.u64 limit, %%clock64;
        add.u64 limit, limit, 0x100000000;
    again:
        mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;
        @p bra.uni done;
        mov.u64 now, %%clock64;
        setp.lt.u64 p, now, limit;
        @p bra.uni again;
        trap;
    done:
    })" ::"r"(barrier), "r"(parity) : "memory");
}

// Relaxed: a releasing arrival would wait for every store in flight.
__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory"); }

__device__ inline void sync_warpgroup(int group) { asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory"); }

__device__ inline void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory"); }

// To the same place in each of the cluster's first Blocks blocks. Beyond the array's edges it reads zeros.
template <int Blocks> __device__ void load_box(unsigned target, const TensorMap& map, int row, int column, unsigned barrier) {
#define LOAD_BOX "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
    if constexpr (Blocks == 1)
        asm volatile(LOAD_BOX " [%0], [%1, {%2, %3}], [%4];" ::"r"(target), "l"(&map), "r"(column), "r"(row), "r"(barrier) : "memory");
    else
        asm volatile(LOAD_BOX ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;"
                     ::"r"(target), "l"(&map), "r"(column), "r"(row), "r"(barrier), "h"(short((1 << Blocks) - 1)) : "memory");
}

// Lets the accelerator see what this thread has stored in shared memory.
__device__ inline void publish_stores() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// What lies beyond the array's edges is dropped.
__device__ inline void store_box(const TensorMap& map, int row, int column, unsigned source) {
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;"
                 ::"l"(&map), "r"(column), "r"(row), "r"(source) : "memory");
}

// Until all but this thread's last Pending stores have read their boxes.
template <int Pending> __device__ void await_stores() { asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory"); }

// 16 x 16 of a warp's sums.
__device__ inline void store_matrices(unsigned address, const float* eight) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};"
                 ::"r"(address), "r"(narrow_pair(eight[0], eight[1])), "r"(narrow_pair(eight[2], eight[3])),
                 "r"(narrow_pair(eight[4], eight[5])), "r"(narrow_pair(eight[6], eight[7])) : "memory");
}

// An operand with the 128-byte swizzle, in which groups of eight rows are 1,024 bytes apart.
__device__ inline unsigned long long descriptor(unsigned address) {
    return (address & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

// 64 x Columns by four warps, over 32 bytes of k: d = a b' + (accumulate ? d : 0). Only 16-bit types can be transposed.
#if E4M3 || E5M2
#define NOT_TRANSPOSED ""
#else
#define NOT_TRANSPOSED ", 0, 0"
#endif
#define SUMS_8(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define SUMS_16(i) SUMS_8(i), SUMS_8(i + 8)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define TEN(t) ",%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define THIRTY "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" TEN(1) TEN(2)
#define SIXTY THIRTY TEN(3) TEN(4) TEN(5)
#define NINETY SIXTY TEN(6) TEN(7) TEN(8)
#define WGMMA(Columns, sums, operands, flag, ...)                                                                   \
    __device__ inline void multiply(float (&d)[Columns / 2], unsigned long long a, unsigned long long b, int accumulate) { \
        asm volatile("{ .reg .pred p; setp.ne.b32 p, " flag ", 0; wgmma.mma_async.sync.aligned.m64n" #Columns STEP  \
                     ".f32." FACTOR "." FACTOR " {" sums "}, " operands ", p, 1, 1" NOT_TRANSPOSED "; }"            \
                     : __VA_ARGS__ : "l"(a), "l"(b), "r"(accumulate));                                              \
    }
WGMMA(64, THIRTY ",%30,%31", "%32, %33", "%34", SUMS_32(0))
WGMMA(96, THIRTY TEN(3) ",%40,%41,%42,%43,%44,%45,%46,%47", "%48, %49", "%50", SUMS_32(0), SUMS_16(32))
WGMMA(128, SIXTY ",%60,%61,%62,%63", "%64, %65", "%66", SUMS_32(0), SUMS_32(32))
WGMMA(160, SIXTY TEN(6) TEN(7), "%80, %81", "%82", SUMS_32(0), SUMS_32(32), SUMS_16(64))
WGMMA(192, NINETY ",%90,%91,%92,%93,%94,%95", "%96, %97", "%98", SUMS_32(0), SUMS_32(32), SUMS_32(64))
WGMMA(224, NINETY TEN(9) TEN(10) ",%110,%111", "%112, %113", "%114", SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_16(96))
WGMMA(256, NINETY TEN(9) TEN(10) TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127", "%128, %129", "%130",
      SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96))

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending> __device__ void await_products() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory"); }
