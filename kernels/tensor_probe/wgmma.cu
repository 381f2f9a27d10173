// Hopper's asynchronous wgmma, which alone reaches its full tensor rate: 64 x 128 for each group of four warps,
// with both operands in shared memory.
#include "formats.cuh"

#define EIGHT(sum, i) sum(d[i]), sum(d[i + 1]), sum(d[i + 2]), sum(d[i + 3]), sum(d[i + 4]), sum(d[i + 5]), sum(d[i + 6]), sum(d[i + 7])
#define TEN(tens) ",%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9"
#define WGMMA(Format, k_and_types, sum, modifiers)                                                          \
    __device__ void wgmma(Format, Format::Sum (&d)[64], unsigned long long a, unsigned long long b) {       \
        asm volatile("wgmma.mma_async.sync.aligned.m64n128" k_and_types " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9"   \
                     TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) ",%60,%61,%62,%63}, %64, %65, 1" modifiers ";"      \
                     : EIGHT(sum, 0), EIGHT(sum, 8), EIGHT(sum, 16), EIGHT(sum, 24),                        \
                       EIGHT(sum, 32), EIGHT(sum, 40), EIGHT(sum, 48), EIGHT(sum, 56)                       \
                     : "l"(a), "l"(b));                                                                     \
    }
WGMMA(Tf32, "k8.f32.tf32.tf32", "+f", ", 1, 1")
WGMMA(Fp16, "k16.f32.f16.f16", "+f", ", 1, 1, 0, 0")
WGMMA(Bf16, "k16.f32.bf16.bf16", "+f", ", 1, 1, 0, 0")
WGMMA(Fp8, "k32.f32.e4m3.e4m3", "+f", ", 1, 1")
WGMMA(Int8, "k32.s32.s8.s8", "+r", "")

// An operand is laid out in cores of 8 rows by 16 bytes. One instruction takes two cores along k.
template <class Format, int Rows> struct alignas(128) Operand {
    static constexpr int Slices = K / Format::count / 8;
    unsigned words[Slices][Rows / 8][2][8][4];

    __device__ void fill(const signed char* matrix, int sign) {
        for (int i = threadIdx.x; i < Rows * Slices * 8; i += blockDim.x) {
            int row = i / (Slices * 8), index = i % (Slices * 8);
            words[index / 8][row / 8][index / 4 % 2][row % 8][index % 4] = word<Format>(matrix, row, index, sign);
        }
    }

    // The address, the step between cores along k, and the step between cores along the rows, each in 16 bytes.
    __device__ unsigned long long descriptor(int slice) const {
        return (__cvta_generic_to_shared(words[slice]) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;
    }
};

template <class Format> __global__ void repeat_wgmma(int products, const signed char* a, const signed char* b, int* d) {
    __shared__ Operand<Format, 64> plus, minus;
    __shared__ Operand<Format, 128> right;
    plus.fill(a, 1);
    minus.fill(a, -1);
    right.fill(b, 1);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();

    typename Format::Sum sums[64] = {};
    auto multiply = [&](const Operand<Format, 64>& left) {
#pragma unroll
        for (int slice = 0; slice < left.Slices; ++slice) wgmma(Format(), sums, left.descriptor(slice), right.descriptor(slice));
    };
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    multiply(plus);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    for (int done = 1; done < products; done += 8) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int i = 0; i < 8; ++i) multiply(i % 2 ? plus : minus);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
    // Every group holds the same result.
    if (blockIdx.x || threadIdx.x >= 128) return;
    int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < 64; ++i) d[(row + i % 4 / 2 * 8) * 128 + i / 4 * 8 + column + i % 2] = sums[i];
}
