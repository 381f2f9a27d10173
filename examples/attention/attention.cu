#include <cuda_fp16.h>

// One thread for each query. The softmax is kept as a running maximum and sum, so no score is ever stored.
template <int Width>
__global__ void attention(const __half* q, const __half* k, const __half* v, __half* out, int length, float scale) {
    int query = blockIdx.x * blockDim.x + threadIdx.x;
    if (query >= length) return;
    size_t head = (size_t)blockIdx.y * length * Width;
    float mine[Width], sums[Width] = {}, top = -1e30f, total = 0;
    for (int i = 0; i < Width; ++i) mine[i] = scale * __half2float(q[head + query * Width + i]);
    for (int key = 0; key < length; ++key) {
        float score = 0;
        for (int i = 0; i < Width; ++i) score += mine[i] * __half2float(k[head + key * Width + i]);
        float higher = fmaxf(top, score), keep = __expf(top - higher), weight = __expf(score - higher);
        for (int i = 0; i < Width; ++i) sums[i] = sums[i] * keep + weight * __half2float(v[head + key * Width + i]);
        top = higher, total = total * keep + weight;
    }
    for (int i = 0; i < Width; ++i) out[head + query * Width + i] = __float2half(sums[i] / total);
}
