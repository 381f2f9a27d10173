// The functions on 16-bit floats that CUDA's headers give to device code only.
#pragma once

#define BENCH_NARROW_FUNCTION(T, T2, name, of_x)                      \
    inline T h##name(T narrow) { float x = narrow; return T(of_x); }  \
    inline T2 h2##name(T2 pair) { return T2(h##name(pair.x), h##name(pair.y)); }

#define BENCH_NARROW_MATH(T, T2, prefix)                                                              \
    BENCH_NARROW_FUNCTION(T, T2, exp, expf(x)) BENCH_NARROW_FUNCTION(T, T2, exp2, exp2f(x))           \
    BENCH_NARROW_FUNCTION(T, T2, log, logf(x)) BENCH_NARROW_FUNCTION(T, T2, log2, log2f(x))           \
    BENCH_NARROW_FUNCTION(T, T2, sin, sinf(x)) BENCH_NARROW_FUNCTION(T, T2, cos, cosf(x))             \
    BENCH_NARROW_FUNCTION(T, T2, sqrt, sqrtf(x)) BENCH_NARROW_FUNCTION(T, T2, rcp, 1 / x)             \
    BENCH_NARROW_FUNCTION(T, T2, tanh, tanhf(x)) BENCH_NARROW_FUNCTION(T, T2, rint, rintf(x))         \
    BENCH_NARROW_FUNCTION(T, T2, floor, floorf(x)) BENCH_NARROW_FUNCTION(T, T2, ceil, ceilf(x))       \
    inline int prefix##2int_rn(T x) { return rintf(x); }                                              \
    inline T hrsqrt(T x) { return T(1 / sqrtf(x)); }                                                  \
    inline T __hfma(T a, T b, T c) { return T(double(float(a)) * float(b) + float(c)); }              \
    inline T2 __hfma2(T2 a, T2 b, T2 c) { return T2(__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)); }
