# What softmax and rms_norm share. `size` is the number of elements, and is rounded up to whole rows of `columns`.
params:
  size: 2^24
  columns: 4096
  rows: cdiv(size, columns)
  dtype: bfloat16
  block: 256
  ragged_rows: 1 if columns * sizeof(dtype) % 16 else 0
  # A pack is 16 bytes.
  row_packs: cdiv(columns * sizeof(dtype), 16) + ragged_rows
  thread_packs: 4 if row_packs <= 1024 or ragged_rows else 8   # Eight ragged ones would spill.
  row_threads: 32 * cdiv(row_packs, 32 * thread_packs)
  block_rows: cdiv(128, row_threads)
  row_blocks: min(8, cdiv(row_threads, 256))
arrays:
  x: {shape: [rows, columns], dtype: dtype}
  y: {shape: [rows, columns], dtype: dtype}
unit: fp32
check:
  - rows, columns: [[5, 1], [7, 333], [3, 1000], [2, 9000], [2, 20001]]
