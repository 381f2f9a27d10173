# c = a @ b.T in bfloat16, float16, e4m3 or e5m2, summed in fp32. From fp8, c is bfloat16. All are row-major, so both
# operands run along k, as in a linear layer. `size` sets m, n and k. `block` is for your kernel: the bundled ones
# choose their own tiles.
params:
  size: 1024
  m: size
  n: size
  k: size
  dtype: bfloat16
  block: 256
  mma_rows: 128 if cdiv(m, 128) * cdiv(n, 128) >= sms else 64
  mma_columns: 128 if 2 * cdiv(m, 64) * cdiv(n, 128) >= sms else 64
  # Tile 0 is 64 x 64, and each next one twice as large. It is chosen as in the gemm family.
  wgmma_tile: >-
    min(130 * cdiv(cdiv(m, 64) * cdiv(n, 64), sms), 170 * cdiv(cdiv(m, 64) * cdiv(n, 128), sms) + 1,
    260 * cdiv(cdiv(m, 128) * cdiv(n, 128), sms) + 2, 420 * cdiv(cdiv(m, 128) * cdiv(n, 256), sms) + 3) % 10
  wgmma_rows: 64 << wgmma_tile // 2
  wgmma_columns: 64 << (wgmma_tile + 1) // 2
  wgmma_stages: 1536 // (wgmma_rows + wgmma_columns)
  # Rows that straddle 128-byte lines double the requests to L2, and then sharing b pays for the cluster.
  wgmma_cluster: 2 if k % 64 and (cdiv(m, wgmma_rows) % 2 == 0 or m > 8 * wgmma_rows) else 1
  # Of the last four rungs, one takes each shape.
  rung: >-
    'padded' if k * sizeof(dtype) % 16 else 'few_rows' if m <= 16 and n >= 2048
    else 'split_k' if k_parts > 1 or n % 8 else 'fitted'
  # The narrowest tile that needs no more rounds of the SMs than the widest.
  fitted_rows: 128 if m > 64 and 2 * cdiv(m, 128) * cdiv(n, 64) > sms else 64
  fitted_rounds: cdiv(cdiv(m, fitted_rows) * cdiv(n, 256), sms)
  fitted_columns: max(64, 32 * cdiv(n, 32 * (fitted_rounds * sms // cdiv(m, fitted_rows))))
  fitted_stages: 1536 // (fitted_rows + fitted_columns)
  fitted_cluster: 2 if k * sizeof(dtype) % 128 and cdiv(m, fitted_rows) % 2 == 0 else 1
  # A long k is split where tiles of 128 columns would fill a third of the SMs or less.
  split_rows: 128 if m > 64 else 64
  split_tiles: cdiv(m, split_rows) * cdiv(n, 128)
  k_parts: min(sms // split_tiles, k // 512) if k >= 2048 and 3 * split_tiles <= sms else 1
  part_pitch: 8 * cdiv(n, 8)
  padded_k: 128 / sizeof(dtype) * cdiv(k * sizeof(dtype), 128)
arrays:
  a: {shape: [m, k], dtype: dtype}
  b: {shape: [n, k], dtype: dtype}
  c: {shape: [m, n], dtype: "'bfloat16' if sizeof(dtype) == 1 else dtype"}
  part_sums: {shape: [k_parts, m, part_pitch], dtype: float32, role: scratch}
  padded_a: {shape: [m, padded_k], dtype: dtype, role: scratch}
  padded_b: {shape: [n, padded_k], dtype: dtype, role: scratch}
expect:
  c: a @ b.T
flops: 2 * m * n * k
check:
  - size: 72
  - m, n, k: [[20, 24, 80], [33, 70, 48], [3, 2050, 32], [33, 70, 45], [1, 5, 130]]
kernels:
  mma:
    where: k * sizeof(dtype) % 2 == 0
    source: mma.cu
    entry: "mma<{mma_rows}, {mma_columns}, {min(16, k * sizeof(dtype) & -k * sizeof(dtype)) // 2}>"
    defines: &type
      FLOAT16: ctype(dtype) == '__half'
      E4M3: ctype(dtype) == '__nv_fp8_e4m3'
      E5M2: ctype(dtype) == '__nv_fp8_e5m2'
    args: [m, n, k * sizeof(dtype) / 2, a, b, c]
    block: 128 if k * sizeof(dtype) % 16 == 0 else 256
    grid: cdiv(n, mma_columns), cdiv(m, mma_rows)
    shared: 3 * (mma_rows + mma_columns) * 128
  wgmma: &wgmma
    source: wgmma.cu
    entry: "wgmma<{wgmma_rows}, {wgmma_columns}, {wgmma_stages}, {wgmma_cluster}>"
    arch: sm_90a
    defines: *type
    tensor_maps:
      a_map: {array: a, box: [wgmma_rows, 128 / sizeof(dtype)], swizzle: 128}
      b_map: {array: b, box: [wgmma_columns / wgmma_cluster, 128 / sizeof(dtype)], swizzle: 128}
      c_map: &c_map {array: c, box: [64, 64], swizzle: 128}
    args: [m, n, k, a_map, b_map, c_map]
    block: 2 * wgmma_rows + 32
    cluster: wgmma_cluster
    grid: min(resident_blocks, cdiv(m, wgmma_rows * wgmma_cluster) * wgmma_cluster * cdiv(n, wgmma_columns))
    shared: wgmma_stages * ((wgmma_rows + wgmma_columns) * 128 + 16) + 256 * wgmma_rows
  fitted:
    <<: *wgmma
    where: rung == 'fitted'
    entry: "wgmma<{fitted_rows}, {fitted_columns}, {fitted_stages}, {fitted_cluster}>"
    tensor_maps:
      a_map: {array: a, box: [fitted_rows, 128 / sizeof(dtype)], swizzle: 128}
      b_map: {array: b, box: [fitted_columns / fitted_cluster, 128 / sizeof(dtype)], swizzle: 128}
      c_map: *c_map
    block: 2 * fitted_rows + 32
    cluster: fitted_cluster
    grid: min(resident_blocks, cdiv(m, fitted_rows * fitted_cluster) * fitted_cluster * cdiv(n, fitted_columns))
    shared: fitted_stages * ((fitted_rows + fitted_columns) * 128 + 16) + 256 * fitted_rows
  split_k:
    where: [rung == 'split_k', &no_empty_part 128 * (k_parts - 1) < k * sizeof(dtype)]
    defines: *type
    steps:
      - &split
        source: split_k.cu
        entry: "split_k<{split_rows}, 128, 6>"
        arch: sm_90a
        tensor_maps:
          a_map: &a_map {array: a, box: [split_rows, 128 / sizeof(dtype)], swizzle: 128}
          b_map: &b_map {array: b, box: [128, 128 / sizeof(dtype)], swizzle: 128}
        args: [m, n, k, part_pitch, a_map, b_map, part_sums]
        block: 2 * split_rows + 32
        grid: min(sms, split_tiles), k_parts
        shared: 6 * ((split_rows + 128) * 128 + 16)
      - &add {source: add_up.cu, entry: add_up, args: [n, part_pitch, k_parts, part_sums, c], block: 128, grid: "m, cdiv(n, 512)"}
  padded:
    where: [rung == 'padded', *no_empty_part]
    defines: *type
    steps:
      - source: padded.cu
        args: [m, k, padded_k, a, b, padded_a, padded_b]
        block: 128
        grid: m + n, cdiv(padded_k * sizeof(dtype), 16 * 128)
      - <<: *split
        tensor_maps: {a_map: {<<: *a_map, array: padded_a}, b_map: {<<: *b_map, array: padded_b}}
      - *add
  few_rows:
    where: rung == 'few_rows'
    source: few_rows.cu
    defines: *type
    args: [m, n, k * sizeof(dtype) / 16, a, b, c]
    block: 256
    grid: cdiv(n, 16)
  cublas:
    call: ../gemm/cublas.py:tensor_gemm
