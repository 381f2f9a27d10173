// One thread for each pixel. A literal without its f is a double, and drags the conversions and the sum into fp64.
using Byte = unsigned char;

extern "C" __global__ void double_literals(long long n, const Byte* r, const Byte* g, const Byte* b, Byte* gray) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) gray[i] = 0.2989 * r[i] + 0.5870 * g[i] + 0.1140 * b[i];
}
