// Only writes. Whole sectors are written, so none is read first.
template <int Depth> __global__ void write_all(size_t vectors, uint4* __restrict__ y) {
    size_t first = (size_t)blockIdx.x * blockDim.x * Depth + threadIdx.x;
#pragma unroll
    for (int step = 0; step < Depth; ++step) {
        size_t i = first + step * blockDim.x;
        if (i < vectors) y[i] = make_uint4(123456789, 123456789, 123456789, 123456789);
    }
}
