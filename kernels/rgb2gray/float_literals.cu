// Adds an f to each literal. A thread still has only three bytes in flight.
using Byte = unsigned char;

extern "C" __global__ void float_literals(long long n, const Byte* r, const Byte* g, const Byte* b, Byte* gray) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) gray[i] = 0.2989f * r[i] + 0.5870f * g[i] + 0.1140f * b[i];
}
