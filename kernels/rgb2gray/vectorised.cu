// Adds 16-byte accesses: a thread converts 16 pixels.
using Byte = unsigned char;

// Conversion instructions run at an eighth of the FMA's rate, which is close to what DRAM can feed. But in a float
// near 2^23 the low bits are the whole number itself, so a byte permutation and an addition do the same.
constexpr float Whole = 8388608.0f;
__device__ inline float byte_of(unsigned word, int i) {
    return __uint_as_float(__byte_perm(word, __float_as_uint(Whole), 0x7440 + i)) - Whole;
}

__device__ inline float luma(float r, float g, float b) { return 0.2989f * r + 0.5870f * g + 0.1140f * b; }

__device__ inline unsigned four(unsigned r, unsigned g, unsigned b) {
    unsigned packed = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) packed |= unsigned(luma(byte_of(r, i), byte_of(g, i), byte_of(b, i))) << 8 * i;
    return packed;
}

extern "C" __global__ void vectorised(long long n, const Byte* r, const Byte* g, const Byte* b, Byte* gray) {
    long long i = 16 * ((long long)blockIdx.x * blockDim.x + threadIdx.x);
    if (i + 16 <= n) {
        auto load = [&](const Byte* plane) { return __ldg(reinterpret_cast<const uint4*>(plane + i)); };
        uint4 u = load(r), v = load(g), w = load(b);
        *reinterpret_cast<uint4*>(gray + i) =
            make_uint4(four(u.x, v.x, w.x), four(u.y, v.y, w.y), four(u.z, v.z, w.z), four(u.w, v.w, w.w));
    } else {
        for (; i < n; ++i) gray[i] = luma(r[i], g[i], b[i]);
    }
}
