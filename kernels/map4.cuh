// y = function(x), with this thread's four floats moved in one 16-byte access. The last thread may have fewer.
template <class Function>
__device__ void map4(long long n, const float* __restrict__ x, float* __restrict__ y, Function function) {
    long long i = 4 * ((long long)blockIdx.x * blockDim.x + threadIdx.x);
    if (i + 4 <= n) {
        float4 v = *reinterpret_cast<const float4*>(x + i);
        *reinterpret_cast<float4*>(y + i) = make_float4(function(v.x), function(v.y), function(v.z), function(v.w));
    } else {
        for (; i < n; ++i) y[i] = function(x[i]);
    }
}
