# Row-major c = alpha * a @ b + beta * c in fp32. `size` sets m, n and k; `block` is a tile's width.
params:
  size: 1024
  m: size
  n: size
  k: size
  alpha: 1.0
  beta: 0.0
  block: 16
  # Tile 0 is 32 x 64, and each next one twice as large. The choice is the least of: rounds of tiles on an SM, times
  # what a round takes on an H100. The last digit carries the tile's number.
  pipelined_tile: >-
    min(130 * cdiv(cdiv(m, 32) * cdiv(n, 64), sms), 240 * cdiv(cdiv(m, 64) * cdiv(n, 64), sms) + 1,
    440 * cdiv(cdiv(m, 64) * cdiv(n, 128), sms) + 2, 860 * cdiv(cdiv(m, 128) * cdiv(n, 128), sms) + 3,
    1600 * cdiv(cdiv(m, 128) * cdiv(n, 256), sms) + 4) % 10
  pipelined_rows: 32 << (pipelined_tile + 1) // 2
  pipelined_columns: 64 << pipelined_tile // 2
  pipelined_tiles: cdiv(m, pipelined_rows) * cdiv(n, pipelined_columns)
  # k is split where the last round of tiles would leave SMs idle: into about eight blocks an SM, of 256 steps or more.
  k_parts: >-
    max(1, min(8 * sms // pipelined_tiles, k // 256, 64))
    if m <= 16 or pipelined_tiles < 0.85 * sms * cdiv(pipelined_tiles, sms) else 1
arrays:
  a: {shape: [m, k], dtype: float32}
  b: {shape: [k, n], dtype: float32}
  c: {shape: [m, n], dtype: float32}
  part_sums: {shape: [k_parts, m, n], dtype: float32, role: scratch}
expect:
  c: alpha * (a @ b) + beta * c
flops: 2 * m * n * k
bytes: 4 * (m * k + k * n + m * n * (1 + (beta != 0)))   # c is read only where beta is not 0
check:
  - size: 67
  - m, n, k: [[33, 70, 45], [1, 5, 130], [130, 260, 75]]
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
  pipelined:
    source: pipelined.cu
    entry: "pipelined<{pipelined_rows}, {pipelined_columns}, {4 if n % 4 == 0 else 1}>"
    args: [m, n, k, alpha, a, b, beta, c]
    block: 256
    grid: cdiv(n, pipelined_columns), cdiv(m, pipelined_rows)
    shared: &stages 3 * 4 * (pipelined_rows + 4 + pipelined_columns) * max(64 >> pipelined_tile, 8)
  split_k:
    where: k_parts > 1
    block: 256
    steps:
      - source: split_k.cu
        entry: "split_k<{pipelined_rows}, {pipelined_columns}, {4 if n % 4 == 0 else 1}>"
        args: [m, n, k, a, b, part_sums]
        grid: cdiv(n, pipelined_columns), cdiv(m, pipelined_rows), k_parts
        shared: *stages
      - &add {source: add_up.cu, entry: add_up, args: [n, k_parts, alpha, part_sums, beta, c], block: 128, grid: "m, cdiv(n, 512)"}
    check:
      - m, n, k, k_parts: [[33, 70, 145, 3], [1, 5, 130, 4], [130, 132, 75, 2]]
  few_rows:
    where: m <= 16
    block: 256
    steps:
      - source: few_rows.cu
        entry: "few_rows<{4 * cdiv(m, 4)}, {1 if n % 4 == 0 else 0}>"
        args: [m, n, k, a, b, part_sums]
        grid: cdiv(n, 128), 1, k_parts
      - *add
    check:
      - m, n, k, k_parts: [[1, 70, 145, 3], [7, 260, 75, 1], [11, 5, 9, 2], [16, 132, 200, 2]]
  cublas:
    call: cublas.py:sgemm
