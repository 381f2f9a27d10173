// Adds a block's values to *total with one atomic. The block is a whole number of warps.
__device__ inline void add_block_to(unsigned* total, unsigned value) {
    __shared__ unsigned warps[32];
    for (int distance = 16; distance; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < blockDim.x / 32; ++warp) value += warps[warp];
        atomicAdd(total, value);
    }
}
