// One warp follows a chain of dependent loads. Nothing is saturated, so a block takes as long in a crowd as alone.
extern "C" __global__ void chase(int hops, int* ends) {
    __shared__ int next[1024];
    next[threadIdx.x] = (threadIdx.x + 1) % blockDim.x;
    __syncthreads();
    int at = threadIdx.x;
    if (threadIdx.x < 32)
        for (int hop = 0; hop < hops; ++hop) at = next[at];
    __syncthreads();
    if (threadIdx.x == 0) ends[blockIdx.x] = at;
}
