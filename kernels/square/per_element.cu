// One thread for each element. With 4 bytes of loads in flight a thread, a full card cannot cover DRAM's latency.
extern "C" __global__ void per_element(long long n, const float* __restrict__ x, float* __restrict__ y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i];
}
