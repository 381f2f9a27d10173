// Neighbouring threads are `stride` elements apart, so each one drags in a 32-byte sector to use 4 bytes of it.
extern "C" __global__ void strided(long long n, int stride, const float* __restrict__ x, float* __restrict__ y) {
    long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x, rows = (n + stride - 1) / stride;
    long long i = thread % rows * stride + thread / rows;
    if (thread < rows * stride && i < n) y[i] = x[i];
}
