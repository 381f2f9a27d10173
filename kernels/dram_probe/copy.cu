// Reads and writes in equal parts, and so pays for turning the memory bus around.
template <int Depth> __global__ void copy_all(size_t vectors, const uint4* __restrict__ x, uint4* __restrict__ y) {
    size_t first = (size_t)blockIdx.x * blockDim.x * Depth + threadIdx.x;
    uint4 held[Depth];
#pragma unroll
    for (int step = 0; step < Depth; ++step)
        if (first + step * blockDim.x < vectors) held[step] = x[first + step * blockDim.x];
#pragma unroll
    for (int step = 0; step < Depth; ++step)
        if (first + step * blockDim.x < vectors) y[first + step * blockDim.x] = held[step];
}
