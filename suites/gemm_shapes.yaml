# Do the best fp32 rungs hold up on ragged and skinny shapes that they were not tuned on?
use: gemm
baseline: cublas
sweep:
  kernel: [register_tiled, pipelined, split_k, few_rows, cublas]
  m, n, k:
    - [3000, 5000, 1000]
    - [1537, 2049, 1025]
    - [8192, 8192, 512]
    - [64, 8192, 4096]
    - [16384, 128, 2048]
    - [768, 3072, 12288]
