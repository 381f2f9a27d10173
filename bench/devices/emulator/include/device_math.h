// CUDA's math and bit intrinsics. The fast, approximate ones are exact here.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#include <type_traits>

namespace bench_emulator {

template <class To, class From> To bits_as(From from) {
    static_assert(sizeof(From) <= 8 && sizeof(To) <= 8);
    uint64_t bits = 0;
    memcpy(&bits, &from, sizeof from);
    To to;
    memcpy(static_cast<void*>(&to), &bits, sizeof to);
    return to;
}

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class T> auto rsqrt(T x) { return 1 / sqrt(x); }

}  // namespace bench_emulator

// Macros, because the C library declares these names, or its next version will.
#define rsqrtf bench_emulator::rsqrtf
#define rsqrt bench_emulator::rsqrt
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

// As on the device, a NaN loses to a number.
template <class A, class B, class T = std::common_type_t<A, B>> T min(A a, B b) { return T(b) < T(a) || a != a ? T(b) : T(a); }
template <class A, class B, class T = std::common_type_t<A, B>> T max(A a, B b) { return T(b) > T(a) || a != a ? T(b) : T(a); }

inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float normcdff(float x) { return 0.5f * erfcf(-x * float(M_SQRT1_2)); }
inline double normcdf(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }
#define BENCH_ROUNDED(T, f)                                \
    inline T __##f##add_rn(T a, T b) { return a + b; }     \
    inline T __##f##sub_rn(T a, T b) { return a - b; }     \
    inline T __##f##mul_rn(T a, T b) { return a * b; }     \
    inline T __##f##div_rn(T a, T b) { return a / b; }     \
    inline T __##f##rcp_rn(T a) { return 1 / a; }          \
    inline T __##f##sqrt_rn(T a) { return sqrt(a); }
BENCH_ROUNDED(float, f) BENCH_ROUNDED(double, d)
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

#define BENCH_BITS(name, To, From) inline To name(From x) { return bench_emulator::bits_as<To>(x); }
BENCH_BITS(__int_as_float, float, int) BENCH_BITS(__float_as_int, int, float)
BENCH_BITS(__uint_as_float, float, unsigned) BENCH_BITS(__float_as_uint, unsigned, float)
BENCH_BITS(__longlong_as_double, double, long long) BENCH_BITS(__double_as_longlong, long long, double)
#define BENCH_TO_INTEGER(name, To, From)                   \
    inline To name##_rn(From x) { return rint(x); }        \
    inline To name##_rz(From x) { return x; }              \
    inline To name##_rd(From x) { return floor(x); }       \
    inline To name##_ru(From x) { return ceil(x); }
BENCH_TO_INTEGER(__float2int, int, float) BENCH_TO_INTEGER(__float2uint, unsigned, float)
BENCH_TO_INTEGER(__float2ll, long long, float) BENCH_TO_INTEGER(__double2int, int, double)
inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline float __double2float_rn(double x) { return x; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
inline unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
    return reversed;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= ((uint64_t(high) << 32 | low) >> 8 * (choice >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}
