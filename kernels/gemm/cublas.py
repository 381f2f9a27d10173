"""cuBLAS, called directly. CuPy's matmul cannot be captured in a graph, and so would be timed differently."""

import ctypes
from functools import cache
from typing import Any

import cupy
from nvmath import CudaDataType
from nvmath.bindings import cublas

# What the cuBLAS manual recommends from Hopper on. With a workspace of its own, cuBLAS allocates nothing in a graph.
WORKSPACE_BYTES = 32 * 2**20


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
    """c = a @ b.T in a 16-bit type with fp32 sums, which is the layout that cuBLAS is fastest in."""
    (m, k), n = a.shape, b.shape[0]
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    kind = CudaDataType.CUDA_R_16F if a.dtype.char == "e" else CudaDataType.CUDA_R_16BF
    shape = (cublas.Operation.T, cublas.Operation.N, n, m, k)
    operands = (ctypes.addressof(one), b.data.ptr, kind, k, a.data.ptr, kind, k, ctypes.addressof(zero))
    choices = (cublas.ComputeType.COMPUTE_32F, cublas.GemmAlgo.DEFAULT)
    cublas.gemm_ex(_handle(stream)[0], *shape, *operands, c.data.ptr, kind, n, *choices)


def square_bf16(left: Any, right: Any, result: Any, stream: int) -> None:
    narrow_gemm(left, right, result, stream)
