// Factor is the type of a and b, and Narrow that of c. Elements are only moved here, so they need no arithmetic.
// FACTOR and NARROW are their names in PTX, and STEP is the k of one instruction: 32 bytes.
#pragma once

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

#if FLOAT16
using Narrow = __half;
#define NARROW "f16"
#else
using Narrow = __nv_bfloat16;
#define NARROW "bf16"
#endif

#if E4M3
using Factor = __nv_fp8_e4m3;
#define FACTOR "e4m3"
#elif E5M2
using Factor = __nv_fp8_e5m2;
#define FACTOR "e5m2"
#else
using Factor = Narrow;
#define FACTOR NARROW
#endif

#if E4M3 || E5M2
constexpr int FactorBytes = 1;
#define STEP "k32"
#else
constexpr int FactorBytes = 2;
#define STEP "k16"
#endif

// Rows of a tile in shared memory are 128 bytes, so all would start in one bank. Their 16-byte chunks are permuted by
// the row's number, in the pattern that the tensor memory accelerator calls its 128-byte swizzle.
constexpr int RowBytes = 128, RowChunks = RowBytes / 16;
__device__ inline int swizzled(int row, int chunk) { return row * RowBytes + (chunk ^ row % 8) * 16; }
