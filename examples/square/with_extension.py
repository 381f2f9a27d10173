import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

__global__ void square_kernel(int n, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i];
}

void square(const at::Tensor& x, at::Tensor y) {
    int n = x.numel();
    // PyTorch's current stream is the one that is being timed.
    square_kernel<<<(n + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
        n, x.data_ptr<float>(), y.data_ptr<float>());
}

TORCH_LIBRARY(bench_example, library) { library.def("square", square); }
"""
load_inline("bench_example", "", SOURCE, is_python_module=False, no_implicit_headers=True)


def square(x: torch.Tensor, y: torch.Tensor) -> None:
    torch.ops.bench_example.square(x, y)
