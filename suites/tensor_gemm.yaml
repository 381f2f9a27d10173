# How near do mma.sync and wgmma come to cuBLAS on the tensor cores?
use: tensor_gemm
baseline: cublas
sweep:
  size: [512, 1024, 2048, 4096, 8192]
  dtype: [bfloat16, float16]
