// A thread's part in a row that is read once. It holds Packs packs, which are `threads` apart, until `merge` has made
// the row's summary from the threads' own.
#include "operations.cuh"

template <int Packs, class Op, class R, class T, class Merge>
__device__ void hold_and_map(Op op, const R& row, int thread, int threads, const T* x, T* y, Merge merge) {
    uint4 held[Packs];
    auto for_each_pack = [&](auto action) {
#pragma unroll
        for (int i = 0; i < Packs; ++i)
            if (row.has(thread + i * threads)) action(held[i], thread + i * threads);
    };
    // All the loads start before any is used.
    for_each_pack([&](uint4& bits, int pack) { bits = row.load(x + row.start, pack, Op::padding()); });
    auto summary = Op::empty();
    for_each_pack([&](uint4& bits, int) { summary = add_pack<Op, R>(summary, bits); });
    summary = op.finish(merge(summary), row.columns);
    for_each_pack([&](uint4& bits, int pack) {
        // Or the compiler would keep the unpacked floats from the summary, in twice as many registers.
        asm volatile("" : "+r"(bits.x), "+r"(bits.y), "+r"(bits.z), "+r"(bits.w));
        map_pack(op, summary, row, pack, bits, y);
    });
}
