# 72 variants at three sizes. with_kernel_tuner.py reads the same sweep.
arrays:
  a: {shape: [n, n], dtype: float32}
  b: {shape: [n, n], dtype: float32}
  c: {shape: [n, n], dtype: float32}
expect: {c: a @ b}
flops: 2 * n^3
kernels:
  tunable_gemm:
    source: tunable_gemm.cu
    defines: {block_size_x: block_size_x, block_size_y: block_size_y, tile_x: tile_x, tile_y: tile_y, depth: depth}
    args: [n, a, b, c]
    block: block_size_x, block_size_y
    threads: n / tile_x, n / tile_y
sweep:
  n: [512, 1024, 2048]
  block_size_x: [16, 32]
  block_size_y: [8, 16]
  tile_x: [2, 4, 8]
  tile_y: [2, 4, 8]
  depth: [8, 16]
