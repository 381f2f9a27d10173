# Row-major c = alpha * a @ b + beta * c in fp32. `size` sets m, n and k; `block` is a tile's width.
params: {size: 1024, m: size, n: size, k: size, alpha: 1.0, beta: 0.0, block: 16}
arrays:
  a: {shape: [m, k], dtype: float32}
  b: {shape: [k, n], dtype: float32}
  c: {shape: [m, n], dtype: float32}
expect:
  c: alpha * (a @ b) + beta * c
flops: 2 * m * n * k
bytes: 4 * (m * k + k * n + m * n * (1 + (beta != 0)))   # c is read only where beta is not 0
check:
  - size: 67
  - m, n, k: [[33, 70, 45], [1, 5, 130]]
kernels:
  naive:
    source: naive.cu
    args: [m, n, k, alpha, a, b, beta, c]
    block: block, block
    threads: n, m
  row_strip:
    source: row_strip.cu
    args: [n, k, alpha, a, b, beta, c]
    block: block * block
    grid: m
  dynamic_tiled:
    source: dynamic_tiled.cu
    args: [m, n, k, alpha, a, b, beta, c]
    block: block, block
    threads: n, m
    shared: 8 * block * block
  tiled:
    source: tiled.cu
    entry: "tiled<{block}>"
    args: [m, n, k, alpha, a, b, beta, c]
    block: block, block
    threads: n, m
  register_tiled:
    source: register_tiled.cu
    args: [m, n, k, alpha, a, b, beta, c]
    block: 256
    grid: cdiv(n, 128), cdiv(m, 128)
  cublas:
    call: cublas.py:sgemm
