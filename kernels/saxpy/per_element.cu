// One thread for each element. Each thread has only 8 bytes of loads in flight, too few to keep DRAM busy.
extern "C" __global__ void per_element(long long n, float a, const float* __restrict__ x, float* __restrict__ y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
