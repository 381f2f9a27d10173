// Adds 16-byte accesses: four times the bytes in flight for each thread, and a quarter of the blocks to schedule.
extern "C" __global__ void vectorised(long long n, float a, const float* __restrict__ x, float* __restrict__ y) {
    long long i = 4 * ((long long)blockIdx.x * blockDim.x + threadIdx.x);
    if (i + 4 <= n) {
        float4 u = *reinterpret_cast<const float4*>(x + i);
        float4 v = *reinterpret_cast<float4*>(y + i);
        *reinterpret_cast<float4*>(y + i) = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
    } else {
        for (; i < n; ++i) y[i] = a * x[i] + y[i];
    }
}
