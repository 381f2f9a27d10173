# A prefix sum. One kernel synchronises its whole grid, and so needs a cooperative launch.
arrays:
  x: {shape: n, dtype: int32}
  y: {shape: n, dtype: int32}
  totals: {shape: 2 * sms, dtype: int32, role: scratch}
expect:
  y: cumsum(x)
check: {n: 1001}
baseline: one_block
kernels:
  one_block: {source: scan.cu, args: [x, y, n], block: 256, grid: 1}
  whole_grid: {source: scan.cu, args: [x, y, totals, n], block: 256, grid: 2 * sms, cooperative: true}
sweep:
  n: [1e4, 1e6]
