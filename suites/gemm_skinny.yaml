# What becomes of the ladder when c is small or narrow, and large tiles leave SMs idle?
use: gemm
baseline: cublas
sweep:
  m, n, k: [[512, 512, 512], [5120, 256, 5120]]
  block: [16, 32]
