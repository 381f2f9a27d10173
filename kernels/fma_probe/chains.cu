// Nothing but FMAs on registers. The factor and the addend arrive at run time, so none can be folded away.
#include <cuda_fp16.h>

// Two halves that the compiler knows to be equal would be read with a swizzle, which only one of two pipes takes.
template <class T, class Number> __device__ T from(Number x, Number) { return x; }
template <> __device__ __half2 from(float low, float high) { return __floats2half2_rn(low, high); }
template <class T> __device__ T multiply_add(T x, T a, T b) { return x * a + b; }
__device__ __half2 multiply_add(__half2 x, __half2 a, __half2 b) { return __hfma2(x, a, b); }
template <class T> __device__ int count(T x) { return x; }
__device__ int count(__half2 x) { return (__low2float(x) + __high2float(x)) / 2; }

// A Number of T's own type is read as a constant. Three fp64 operands from registers would cost 8% of the rate.
template <class T, class Number = float>
__global__ void chains(int threads, int steps, Number factor, Number addend, int* sums) {
    constexpr int Chains = 8, Unrolled = 64;
    T a = from<T>(factor, addend), b = from<T>(addend, factor), x[Chains];
    for (int chain = 0; chain < Chains; ++chain) x[chain] = from<T, Number>(chain, chain);
#pragma unroll 1
    for (int done = 0; done < steps; done += Unrolled) {
#pragma unroll
        for (int step = 0; step < Unrolled * Chains; ++step) x[step % Chains] = multiply_add(x[step % Chains], a, b);
    }
    int sum = 0, i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int chain = 0; chain < Chains; ++chain) sum += count(x[chain]);
    if (i < threads) sums[i] = sum;
}
