// SLOWER is the percentage of extra work.
extern "C" __global__ void stream(long long n, const float4* x, float4* y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n * (100 + SLOWER) / 400) y[i] = x[i];
}

// A chain of dependent steps, two for each turn of the loop.
extern "C" __global__ void chain(int n, int* sums) {
    float x = threadIdx.x;
#pragma unroll 8
    for (int turn = 0; turn < n * (100 + SLOWER) / 200; ++turn) x = (x * 0.999f + 1.0f) * 0.998f + 1.0f;
    sums[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
