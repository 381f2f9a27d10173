// A block reads its row once for the summary and again for the result, one element a thread at a time.
#include "operations.cuh"

template <class Op, class T = typename Op::Element>
__global__ void two_passes(int, int columns, const T* __restrict__ x, T* __restrict__ y, Op op) {
    size_t start = (size_t)blockIdx.x * columns;
    auto summary = Op::empty();
    for (int i = threadIdx.x; i < columns; i += blockDim.x) summary = Op::add(summary, {float(x[start + i])});
    summary = op.finish(merge_in_block<Op>(summary), columns);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
        float value[] = {float(x[start + i])};
        op.map(value, summary, [&](auto* array, auto& into) { into[0] = float(array[i]); });
        y[start + i] = T(value[0]);
    }
}
