// Every thread adds its element to the total. Atomics on one address take their turns, one at a time.
extern "C" __global__ void atomics(long long n, const float* __restrict__ x, float* total) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(total, x[i]);
}
