# How much does a shared-memory tile gain over the naive matrix product, and how far is either from cuBLAS?
use: gemm
baseline: cublas
sweep:
  size: {from: 256, to: 4096, times: 2}
  block: [8, 16, 32]
