# How does a matrix product get from a tenth of the card's rate to the speed of cuBLAS?
use: gemm
baseline: cublas
sweep:
  size: {from: 256, to: 4096, times: 2}
  block: [8, 16, 32]
