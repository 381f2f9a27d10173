// Adds coalescing: neighbouring threads take neighbouring elements, so a warp uses all of each sector that it loads.
extern "C" __global__ void coalesced(long long n, const float* __restrict__ x, float* __restrict__ y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i];
}
