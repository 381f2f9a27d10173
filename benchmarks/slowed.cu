extern "C" __global__ void stream(long long vectors, const float4* x, float4* y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < vectors) y[i] = x[i];
}

// Four dependent steps for each turn.
extern "C" __global__ void chain(int turns, int* sums) {
    float x = threadIdx.x;
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) x = (((x * 0.999f + 1) * 0.998f + 1) * 0.997f + 1) * 0.996f + 1;
    sums[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
