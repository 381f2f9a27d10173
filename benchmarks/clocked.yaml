# The kernels that accuracy.py and peers.py hold against CUPTI.
params: {block: 256}
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
  a: {shape: [n, n], dtype: float32}
  b: {shape: [n, n], dtype: float32}
  c: {shape: [n, n], dtype: float32}
kernels:
  empty: {source: ../kernels/launch_probe/empty.cu, block: 1, grid: 1}
  spin: {source: ../kernels/launch_probe/spin.cu, args: [n], block: 1, grid: 1}
  saxpy: &saxpy
    source: ../kernels/saxpy/per_element.cu
    entry: per_element
    args: [n, 2, x, y]
    block: block
    threads: n
    expect: {y: 2 * x + y}
  five_saxpys: {<<: *saxpy, repeat: 5, expect: {y: 10 * x + y}}
  gemm:
    source: ../kernels/gemm/tiled.cu
    entry: tiled<16>
    args: [n, n, n, 1, a, b, 0, c]
    block: 16, 16
    threads: n, n
    expect: {c: a @ b}
