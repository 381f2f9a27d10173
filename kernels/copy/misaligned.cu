// Coalesced, but each warp starts `shift` elements past a 128-byte line, so it touches a sector or a line more.
extern "C" __global__ void misaligned(long long n, int shift, const float* __restrict__ x, float* __restrict__ y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x + shift % 32 - 32;
    if (i >= 0 && i < n) y[i] = x[i];
}
