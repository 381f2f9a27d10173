// The tensor memory accelerator needs rows that start 16 bytes apart or a multiple of that. So ragged a and b are first
// copied into rows that do, which costs far less than multiplying them without it.
#include "narrow.cuh"

// blockIdx.x is a row of a or, after those, of b. A thread makes 16 bytes from the five aligned words that hold them.
// Beyond k, rows hold zeros.
extern "C" __global__ void padded(int m, int k, int pitch, const Factor* a, const Factor* b, Factor* padded_a, Factor* padded_b) {
    bool of_a = blockIdx.x < m;
    size_t row = of_a ? blockIdx.x : blockIdx.x - m;
    auto* source = reinterpret_cast<const unsigned char*>(of_a ? a : b) + row * k * FactorBytes;
    auto* target = reinterpret_cast<uint4*>(of_a ? padded_a : padded_b) + row * pitch * FactorBytes / 16;
    int chunk = blockIdx.y * blockDim.x + threadIdx.x, left = k * FactorBytes - 16 * chunk;
    if (16 * chunk >= pitch * FactorBytes) return;
    source += 16 * chunk;
    unsigned words[4] = {};
    if (left >= 20) {
        int skew = size_t(source) % 4;
        auto* aligned = reinterpret_cast<const unsigned*>(source - skew);
        for (int i = 0; i < 4; ++i) words[i] = __byte_perm(aligned[i], aligned[i + 1], 0x3210 + 0x1111 * skew);
    } else {
#pragma unroll
        for (int i = 0; i < 16; ++i)
            if (i < left) words[i / 4] |= unsigned(source[i]) << i % 4 * 8;
    }
    target[chunk] = make_uint4(words[0], words[1], words[2], words[3]);
}
