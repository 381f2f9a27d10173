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


def square_bf16(side: int, left: Any, right: Any, result: Any, stream: int) -> None:
    """bf16 with fp32 sums, in the layout that cuBLAS is fastest in: both operands run along k."""
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    shape = (cublas.Operation.T, cublas.Operation.N, side, side, side)
    a, b, c = ((matrix.data.ptr, CudaDataType.CUDA_R_16BF, side) for matrix in (right, left, result))
    choices = (cublas.ComputeType.COMPUTE_32F, cublas.GemmAlgo.DEFAULT)
    cublas.gemm_ex(_handle(stream)[0], *shape, ctypes.addressof(one), *a, *b, ctypes.addressof(zero), *c, *choices)
