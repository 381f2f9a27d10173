// Every thread adds to the one histogram. The fewer bins the data hits, the longer the queue at each.
extern "C" __global__ void global_atomics(long long n, const unsigned char* __restrict__ x, unsigned* counts) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(counts + x[i], 1);
}
