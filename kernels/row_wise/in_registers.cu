// Keeps the row in registers, so that it is read once. A block takes several short rows, one for each threadIdx.y.
#include "held.cuh"

template <class Op, bool Ragged, int Packs, class T = typename Op::Element>
__global__ void __launch_bounds__(1024) in_registers(int rows, int columns, const T* __restrict__ x, T* __restrict__ y, Op op) {
    Row<T, Ragged> row(blockIdx.x * blockDim.y + threadIdx.y, rows, columns);
    hold_and_map<Packs>(op, row, threadIdx.x, blockDim.x, x, y, [](auto mine) { return merge_in_block<Op>(mine); });
}
