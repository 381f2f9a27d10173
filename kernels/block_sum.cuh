// Adds a block's values to *total with one atomic. The block is a whole number of warps.
template <class T> __device__ void add_block_to(T* total, T value) {
    __shared__ T warps[32];
    for (int distance = 16; distance; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < blockDim.x / 32; ++warp) value += warps[warp];
        atomicAdd(total, value);
    }
}
