// Adds a tree in shared memory, so there is one atomic a block. Each level costs a barrier and idles half the threads.
extern "C" __global__ void shared_tree(long long n, const float* __restrict__ x, float* total) {
    extern __shared__ float partial[];
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < n ? x[i] : 0.0f;
    for (unsigned left = blockDim.x; left > 1; left = (left + 1) / 2) {
        __syncthreads();
        if (threadIdx.x < left / 2) partial[threadIdx.x] += partial[threadIdx.x + (left + 1) / 2];
    }
    if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}
