params: {rows: 16384}
arrays:
  x: {shape: [rows, columns], dtype: float32, fill: {uniform: [-10, 10]}}
  y: {shape: [rows, columns], dtype: float32}
expect:
  y: softmax(x, axis=-1)
check: {rows: 37, columns: [1, 333]}
baseline: thread_per_row
kernels:
  thread_per_row: {source: softmax.cu, args: [x, y, rows, columns], block: block, threads: rows}
  warp_per_row: {source: softmax.cu, args: [x, y, rows, columns], block: block, threads: 32 * rows}
sweep:
  columns: [128, 1000, 4096]
  block: [64, 256]
