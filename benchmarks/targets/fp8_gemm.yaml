# Do the tensor-core rungs double their rate in fp8, as cuBLASLt does?
use: tensor_gemm
baseline: cublas
params: {dtype: e4m3}
sweep:
  size: [1024, 2048, 4096, 8192]
