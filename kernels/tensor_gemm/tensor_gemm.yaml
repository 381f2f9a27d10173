# c = a @ b.T in bfloat16 or float16, summed in fp32. All are row-major, so both operands run along k, as in a linear
# layer. `size` sets m, n and k. `block` is for your kernel: the bundled ones choose their own tiles.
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
arrays:
  a: {shape: [m, k], dtype: dtype}
  b: {shape: [n, k], dtype: dtype}
  c: {shape: [m, n], dtype: dtype}
expect:
  c: a @ b.T
flops: 2 * m * n * k
check:
  - size: 72
  - m, n, k: [[33, 70, 45], [1, 5, 130]]
kernels:
  mma:
    source: mma.cu
    entry: "mma<{mma_rows}, {mma_columns}, {8 if k % 8 == 0 else 4 if k % 4 == 0 else 2 - k % 2}>"
    defines: &type {BFLOAT16: 1 if ctype(dtype) == '__nv_bfloat16' else 0}
    args: [m, n, k, a, b, c]
    block: 128 if k % 8 == 0 else 256
    grid: cdiv(n, mma_columns), cdiv(m, mma_rows)
    shared: 3 * (mma_rows + mma_columns) * 128
  wgmma:
    source: wgmma.cu
    entry: "wgmma<{wgmma_rows}, {wgmma_columns}, {wgmma_stages}, {wgmma_cluster}>"
    arch: sm_90a
    defines: *type
    tensor_maps:
      a_map: {array: a, box: [wgmma_rows, 64], swizzle: 128}
      b_map: {array: b, box: [wgmma_columns / wgmma_cluster, 64], swizzle: 128}
      c_map: {array: c, box: [64, 64], swizzle: 128}
    args: [m, n, k, a_map, b_map, c_map]
    block: 2 * wgmma_rows + 32
    cluster: wgmma_cluster
    grid: min(resident_blocks, cdiv(m, wgmma_rows * wgmma_cluster) * wgmma_cluster * cdiv(n, wgmma_columns))
    shared: wgmma_stages * ((wgmma_rows + wgmma_columns) * 128 + 16) + 256 * wgmma_rows
  cublas:
    call: ../gemm/cublas.py:narrow_gemm
