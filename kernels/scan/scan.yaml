# The inclusive prefix sum of `size` elements of int32 or float32. A thread makes `loads` accesses of four each.
params:
  size: 2^24
  n: size
  dtype: int32
  block: 256
  loads: 8
  scan_tiles: cdiv(n, 4 * loads * block)
  cub_bytes: 2^16 + n // 32
arrays:
  x: {shape: n, dtype: dtype, fill: {integers: [-3, 4]}}   # Small, so that 2^29 of them fit an int32.
  y: {shape: n, dtype: dtype}
  tile_sums: {shape: scan_tiles, dtype: dtype, role: scratch}
  tile_states: {shape: "256 * cdiv(scan_tiles + 1, 256)", dtype: uint64, role: scratch}
  cub_workspace: {shape: cub_bytes, dtype: uint8, role: scratch}
expect:
  y: cumsum(x)
flops: n
unit: fp32
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  three_steps:
    where: block % 32 == 0
    source: three_steps.cu
    block: block
    grid: scan_tiles
    steps:
      - {entry: "sum_tiles<{ctype(dtype)}, {loads}>", args: [n, x, tile_sums]}
      - {entry: "scan_sums<{ctype(dtype)}, {loads}>", args: [scan_tiles, tile_sums], grid: 1}
      - {entry: "scan_tiles<{ctype(dtype)}, {loads}>", args: [n, x, tile_sums, y]}
  chained:
    where: block % 32 == 0
    steps:
      - &clear {source: ../clear.cu, entry: clear<unsigned long long>, args: [tile_states], block: 256, threads: scan_tiles + 1}
      - &pass {source: chained.cu, entry: "chained<{ctype(dtype)}, {loads}>", args: [n, x, y, tile_states], block: block, grid: scan_tiles}
  look_back:
    where: block % 32 == 0
    steps:
      - *clear
      - {<<: *pass, source: look_back.cu, entry: "look_back<{ctype(dtype)}, {loads}>"}
  cub:
    source: cub.cu
    launcher: "inclusive_sum<{ctype(dtype)}>"
    args: [n, x, y, cub_workspace, cub_bytes]
