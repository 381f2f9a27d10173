// The 16-bit type of a, b and c. BFLOAT16 is 1 or 0. Elements are only moved here, so they need no arithmetic.
#if BFLOAT16
#define NARROW "bf16"
struct __nv_bfloat16;
using Narrow = __nv_bfloat16;
#else
#define NARROW "f16"
struct __half;
using Narrow = __half;
#endif

__device__ inline unsigned narrow_pair(float first, float second) {
    unsigned pair;
    asm("cvt.rn." NARROW "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Rows of a tile in shared memory are 128 bytes, so all would start in one bank. Their 16-byte chunks are permuted by
// the row's number, in the pattern that the tensor memory accelerator calls its 128-byte swizzle.
constexpr int Depth = 64, RowBytes = 2 * Depth;
__device__ inline int swizzled(int row, int chunk) { return row * RowBytes + (chunk ^ row % 8) * 16; }
