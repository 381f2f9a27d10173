// A copy that does Count fused multiply-adds on each element. The factor is 1, but the compiler cannot know.
constexpr int Unrolled = 64;

template <int Count> __global__ void fmas(long long vectors, float factor, const float4* __restrict__ x, float4* __restrict__ y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= vectors) return;
    float4 v = x[i];
#pragma unroll Unrolled
    for (int step = 0; step < Count; ++step)
        v = make_float4(v.x * factor + 1.0f, v.y * factor + 1.0f, v.z * factor + 1.0f, v.w * factor + 1.0f);
    y[i] = v;
}
