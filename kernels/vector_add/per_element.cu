// One thread for each element, with a guard for the last block.
extern "C" __global__ void per_element(long long n, const float* __restrict__ a, const float* __restrict__ b,
                                       float* __restrict__ c) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
