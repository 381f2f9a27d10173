"""cuBLAS, called directly. CuPy's matmul cannot be captured in a graph, and so would be timed differently."""

import ctypes
from functools import cache
from typing import Any

import cupy
from nvmath import CudaDataType
from nvmath.bindings import cublas, cublasLt

from bench.model.dtypes import BY_NAME

# What the cuBLAS manual recommends from Hopper on. With a workspace of its own, cuBLAS allocates nothing in a graph.
WORKSPACE_BYTES = 32 * 2**20
TYPES = {"bfloat16": "16BF", "float16": "16F", "float32": "32F", "int8": "8I", "int32": "32I"}
FP8_TYPES = {"float8_e4m3fn": CudaDataType.CUDA_R_8F_E4M3, "float8_e5m2": CudaDataType.CUDA_R_8F_E5M2}


@cache
def _handle(stream: int) -> tuple[int, Any]:
    handle = cublas.create()
    workspace = cupy.cuda.Memory(WORKSPACE_BYTES)
    cublas.set_stream(handle, stream)
    cublas.set_workspace(handle, workspace.ptr, WORKSPACE_BYTES)
    return handle, workspace


def sgemm(m: int, n: int, k: int, alpha: float, a: Any, b: Any, beta: float, c: Any, stream: int) -> None:
    scale, keep = ctypes.c_float(alpha), ctypes.c_float(beta)
    plain = cublas.Operation.N
    # cuBLAS is column-major, where the same bytes read as c' = b' a'.
    operands = (ctypes.addressof(scale), b.data.ptr, n, a.data.ptr, k, ctypes.addressof(keep), c.data.ptr, n)
    cublas.sgemm(_handle(stream)[0], plain, plain, n, m, k, *operands)


def narrow_gemm(a: Any, b: Any, c: Any, stream: int) -> None:
    """c = a @ b.T on the tensor cores with 32-bit sums, in the layout that cuBLAS is fastest in. fp32 goes as TF32."""
    (m, k), n = a.shape, b.shape[0]
    factors, sums = (CudaDataType[f"CUDA_R_{TYPES[each.dtype.name]}"] for each in (a, c))
    number: Any = ctypes.c_int if a.dtype.name == "int8" else ctypes.c_float
    one, zero = number(1), number(0)
    compute = {"int8": "32I", "float32": "32F_FAST_TF32"}.get(a.dtype.name, "32F")
    shape = (cublas.Operation.T, cublas.Operation.N, n, m, k)
    operands = (ctypes.addressof(one), b.data.ptr, factors, k, a.data.ptr, factors, k, ctypes.addressof(zero))
    choices = (cublas.ComputeType[f"COMPUTE_{compute}"], cublas.GemmAlgo.DEFAULT)
    cublas.gemm_ex(_handle(stream)[0], *shape, *operands, c.data.ptr, sums, n, *choices)


@cache
def _fp8_plan(m: int, n: int, k: int, factors: int) -> tuple[int, int, int, int]:
    """The product's descriptor, and the layouts of b, a and c. Sums stay in the tensor cores, as our rungs' do."""
    product = cublasLt.matmul_desc_create(cublas.ComputeType.COMPUTE_32F, CudaDataType.CUDA_R_32F)
    attribute = cublasLt.MatmulDescAttribute
    for name, value in (attribute.TRANSA, ctypes.c_int32(cublas.Operation.T)), (attribute.FAST_ACCUM, ctypes.c_int8(1)):
        cublasLt.matmul_desc_set_attribute(product, name, ctypes.addressof(value), ctypes.sizeof(value))
    layout = cublasLt.matrix_layout_create
    return product, layout(factors, k, n, k), layout(factors, k, m, k), layout(CudaDataType.CUDA_R_16BF, n, m, n)


def tensor_gemm(a: Any, b: Any, c: Any, dtype: str, stream: int) -> None:
    """Only cuBLASLt has fp8, whose arrays come as bytes."""
    if not (factors := FP8_TYPES.get(BY_NAME[dtype.lower()].name)):
        narrow_gemm(a, b, c, stream)
        return
    product, b_layout, a_layout, c_layout = _fp8_plan(a.shape[0], *b.shape, factors)
    # A cuBLAS handle serves cuBLASLt too. With no algorithm named, it takes the first that its heuristic offers.
    handle, workspace = _handle(stream)
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    operands = (ctypes.addressof(one), b.data.ptr, b_layout, a.data.ptr, a_layout, ctypes.addressof(zero))
    result = c.data.ptr, c_layout
    cublasLt.matmul(handle, product, *operands, *result, *result, 0, workspace.ptr, WORKSPACE_BYTES, stream)


def square(left: Any, right: Any, result: Any, stream: int) -> None:
    narrow_gemm(left, right, result, stream)
