# Only part of the output is checked: the key of `expect` is a slice.
arrays:
  u: {shape: [size, size], dtype: float32}
  next: {shape: [size, size], dtype: float32}
expect:
  next[1:-1, 1:-1]: 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
flops: 4 * (size - 2)^2
kernels:
  jacobi: {source: stencil.cu, args: [u, next, size, size], block: [across, down], threads: [size, size]}
sweep:
  size: [101, 4096]
  across, down: [[16, 16], [32, 8]]
