# y = x * x written seven ways, in one table. A framework that is not installed is skipped.
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
expect:
  y: x * x
flops: n
baseline: cuda
kernels:
  cuda: {source: square.cu, entry: square, args: [n, x, y], block: 256, threads: n}
  cupy: {call: "with_cupy.py:square"}
  torch_eager: {call: "with_torch.py:eager"}
  torch_compile: {call: "with_torch.py:compiled"}
  torch_extension: {call: "with_extension.py:square"}
  triton: {call: "with_triton.py:square"}
  numba: {call: "with_numba.py:square"}
sweep:
  n: [65537, 2^24]
