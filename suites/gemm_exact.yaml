# Can a GPU agree with the CPU bit for bit? Yes, if it adds in the same order and fuses no multiply with its add.
use: gemm
baseline: tiled
kernels:
  naive_unfused: &unfused
    source: ../kernels/gemm/naive.cu
    entry: naive
    options: -fmad=false
    args: [m, n, k, alpha, a, b, beta, c]
    block: block, block
    threads: n, m
    expect: {c: "../kernels/gemm/in_order.py:product"}
    tolerance: exact
  tiled_unfused: {<<: *unfused, source: ../kernels/gemm/tiled.cu, entry: "tiled<{block}>"}
sweep:
  kernel: [naive, naive_unfused, tiled, tiled_unfused]
  size: [67, 256, 512]
