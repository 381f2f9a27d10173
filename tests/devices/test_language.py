"""Ordinary kernels mean the same on the emulator as on a GPU."""

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define KERNEL(name) __global__ void name(const int* x, int* y)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
constexpr unsigned full = 0xffffffff;

KERNEL(three_dimensions) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int i = block * 32 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    y[i] = x[i] + i;
}
template <class T> KERNEL(dynamic_shared) {
    extern __shared__ __align__(16) unsigned char raw[];
    T* tile = reinterpret_cast<T*>(raw);
    tile[threadIdx.x] = x[I];
    __syncthreads();
    y[I] = tile[blockDim.x - 1 - threadIdx.x];
}
extern __shared__ int rows[][32];
KERNEL(shared_at_file_scope) {
    rows[threadIdx.x / 32][threadIdx.x % 32] = x[I];
    __syncthreads();
    y[I] = rows[1 - threadIdx.x / 32][31 - threadIdx.x % 32];
}
KERNEL(butterfly) {
    int v = x[I];
    for (int d = 4; d; d /= 2) v += __shfl_xor_sync(full, v, d, 8);
    y[I] = v;
}
KERNEL(scan) {
    int v = x[I];
    for (int d = 1; d < 32; d *= 2) {
        int other = __shfl_up_sync(full, v, d);
        if (threadIdx.x % 32 >= d) v += other;
    }
    y[I] = v;
}
KERNEL(tree) {
    double v = x[I];
    for (int d = 16; d; d /= 2) v += __shfl_down_sync(full, v, d);
    y[I] = __shfl_sync(full, v, 0);
}
KERNEL(votes) {
    bool odd = x[I] & 1;
    unsigned mask = __ballot_sync(full, odd);
    int agreed = odd ? __all_sync(mask, odd) : !__any_sync(~mask, odd);
    y[I] = __popc(mask) * agreed + 100 * __syncthreads_count(odd);
}
KERNEL(atomics) {
    __shared__ int top, sum;
    if (threadIdx.x == 0) top = sum = 0;
    __syncthreads();
    atomicMax(&top, x[I]);
    int seen = sum, before;
    do seen = atomicCAS(&sum, before = seen, seen + x[I]); while (seen != before);
    __syncthreads();
    y[I] = top + sum;
}
KERNEL(vectors) {
    if (I >= 64) return;
    int4 v = __ldg(reinterpret_cast<const int4*>(x) + I);
    reinterpret_cast<int4*>(y)[I] = make_int4(v.w, v.z, v.y, v.x);
}
KERNEL(narrow) {
    __half2 pair = __hfma2(__float2half2_rn(x[I]), __floats2half2_rn(1, 2), __float2half2_rn(0));
    __nv_bfloat16 b = __float2bfloat16(x[I]);
    y[I] = __half2int_rn(__hadd(pair.x, pair.y)) + int(__bfloat162float(b)) + __half2int_rn(hexp(__float2half(0)));
}
KERNEL(intrinsics) {
    float v = x[I];
    y[I] = __float2int_rn(__expf(__logf(v)) * rsqrtf(v) * sqrtf(v) + __saturatef(v));
    y[I] += min(x[I], 0u) + __clz(1) - __ffs(4);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ < 750
    y[I] = 0;
#endif
}
"""
SUITE = """
arrays: {x: {shape: 256, dtype: int, fill: {integers: [1, 100]}}, y: {shape: 256, dtype: int}}
kernels:
  three_dimensions:
    <<: &base {source: k.cu, args: [x, y], block: 64, grid: 4}
    block: 4, 2, 4
    grid: 2, 2, 2
    expect: {y: x + cumsum(x * 0 + 1) - 1}
  dynamic_shared: {<<: *base, entry: "dynamic_shared<double>", shared: 512, expect: {y: "x.reshape(4, 64)[:, ::-1]"}}
  shared_at_file_scope: {<<: *base, shared: 256, expect: {y: "flip(x.reshape(4, 64), 1)"}}
  butterfly: {<<: *base, expect: {y: "x.reshape(32, 8) * 0 + sum(x.reshape(32, 8), 1, keepdims=True)"}}
  scan: {<<: *base, expect: {y: "cumsum(x.reshape(8, 32), 1)"}}
  tree: {<<: *base, expect: {y: "x.reshape(8, 32) * 0 + sum(x.reshape(8, 32), 1, keepdims=True)"}}
  votes:
    <<: *base
    expect:
      y: >
        x.reshape(4, 2, 32) * 0 + sum((x & 1).reshape(4, 2, 32), 2, keepdims=True)
        + 100 * sum((x & 1).reshape(4, 2, 32), (1, 2), keepdims=True)
  atomics:
    <<: *base
    expect:
      y: x.reshape(4, 64) * 0 + (max(x.reshape(4, 64), axis=1) + sum(x.reshape(4, 64), 1))[:, None]
  vectors: {<<: *base, expect: {y: "flip(x.reshape(64, 4), 1)"}}
  narrow: {<<: *base, expect: {y: 4 * x + 1}}
  intrinsics: {<<: *base, expect: {y: x + 29}}
"""


def test_the_language(device):
    device.assert_right(*device.results(SUITE, cu=SOURCE))
