// CUDA's own header, on its host path.
#pragma once
#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __CUDA_ARCH__
#include_next <cuda_bf16.h>
#pragma pop_macro("__CUDACC__")
#pragma pop_macro("__CUDA_ARCH__")

#include "narrow_math.h"
BENCH_NARROW_MATH(__nv_bfloat16, __nv_bfloat162, __bfloat16)
