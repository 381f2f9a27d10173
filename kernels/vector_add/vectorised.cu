// Adds 16-byte accesses: four times the bytes in flight for each thread, and a quarter of the blocks to schedule.
extern "C" __global__ void vectorised(long long n, const float* __restrict__ a, const float* __restrict__ b,
                                      float* __restrict__ c) {
    long long i = 4 * ((long long)blockIdx.x * blockDim.x + threadIdx.x);
    if (i + 4 <= n) {
        float4 u = *reinterpret_cast<const float4*>(a + i), v = *reinterpret_cast<const float4*>(b + i);
        *reinterpret_cast<float4*>(c + i) = make_float4(u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w);
    } else {
        for (; i < n; ++i) c[i] = a[i] + b[i];
    }
}
