// Adds 16-byte accesses. The second read finds a short row in cache, but fetches a long one from DRAM again.
#include "operations.cuh"

template <class Op, bool Ragged, class T = typename Op::Element>
__global__ void vectorised(int rows, int columns, const T* __restrict__ x, T* __restrict__ y, Op op) {
    using R = Row<T, Ragged>;
    R row(blockIdx.x, rows, columns);
    auto summary = Op::empty();
    for (int pack = threadIdx.x; row.has(pack); pack += blockDim.x)
        summary = add_pack<Op, R>(summary, row.load(x + row.start, pack, Op::padding()));
    summary = op.finish(merge_in_block<Op>(summary), columns);
    for (int pack = threadIdx.x; row.has(pack); pack += blockDim.x)
        map_pack(op, summary, row, pack, row.load(x + row.start, pack, Op::padding()), y);
}
