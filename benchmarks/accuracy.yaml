# The points that accuracy.py holds against CUPTI: from an empty kernel to one of several milliseconds.
params: {block: 256}
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
  a: {shape: [n, n], dtype: float32}
  b: {shape: [n, n], dtype: float32}
  c: {shape: [n, n], dtype: float32}
kernels:
  empty: {source: accuracy.cu, block: 1, grid: 1}
  spin: {source: accuracy.cu, args: [n], block: 1, grid: 1}
  saxpy:
    source: ../kernels/saxpy/per_element.cu
    entry: per_element
    args: [n, 2, x, y]
    block: block
    threads: n
    expect: {y: 2 * x + y}
  gemm:
    source: ../kernels/gemm/tiled.cu
    entry: tiled<16>
    args: [n, n, n, 1, a, b, 0, c]
    block: 16, 16
    threads: n, n
    expect: {c: a @ b}
sweep:
  - {kernel: empty, cache: [warm, cold]}
  - {kernel: spin, n: [10000, 100000], cache: [warm, cold]}
  - {kernel: saxpy, n: {from: 2^12, to: 2^28, times: 4}, cache: [warm, cold]}
  - {kernel: gemm, n: [128, 256, 512, 1024, 2048, 3072], cache: [warm, cold]}
