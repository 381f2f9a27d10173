// Nothing but FMAs on registers. The factor and the addend arrive at run time, so none can be folded away.
#include <cuda_fp16.h>

// Two halves that the compiler knows to be equal would be read with a swizzle, which only one of two pipes takes.
template <class T> __device__ T from(float x, float) { return x; }
template <> __device__ __half2 from(float low, float high) { return __floats2half2_rn(low, high); }
template <class T> __device__ T multiply_add(T x, T a, T b) { return x * a + b; }
__device__ __half2 multiply_add(__half2 x, __half2 a, __half2 b) { return __hfma2(x, a, b); }
template <class T> __device__ int count(T x) { return x; }
__device__ int count(__half2 x) { return (__low2float(x) + __high2float(x)) / 2; }

template <class T> __global__ void chains(int threads, int steps, float factor, float addend, int* sums) {
    T a = from<T>(factor, addend), b = from<T>(addend, factor), x[8];
    for (int chain = 0; chain < 8; ++chain) x[chain] = from<T>(chain, chain);
#pragma unroll 1
    for (int done = 0; done < steps; done += 64) {
#pragma unroll
        for (int step = 0; step < 64 * 8; ++step) x[step % 8] = multiply_add(x[step % 8], a, b);
    }
    int sum = 0, i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int chain = 0; chain < 8; ++chain) sum += count(x[chain]);
    if (i < threads) sums[i] = sum;
}
